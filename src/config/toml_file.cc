// The only file that sees toml++.

#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "config/value.h"

namespace sparsefeed::config {
namespace {

namespace fs = std::filesystem;

constexpr int kMostKeyParts = 8;

// The place after the string or comment that starts at `at`.
size_t end_of_quoted(std::string_view text, size_t at) {
  const char mark = text[at];
  if (mark == '#') return std::min(text.find('\n', at), text.size());
  const std::string triple(3, mark);
  const std::string_view closer = text.substr(at, text.substr(at, 3) == triple ? 3 : 1);
  for (at += closer.size(); at < text.size() && !text.substr(at).starts_with(closer); ++at) {
    if (mark == '"' && text[at] == '\\') ++at;
  }
  at = std::min(at + closer.size(), text.size());
  // Up to two more quotes belong to a string of several lines.
  while (closer.size() == 3 && at < text.size() && text[at] == mark) ++at;
  return at;
}

// toml++ recurses once for each part of a dotted key, and has no limit of its own on them.
void check_key_parts(std::string_view text, const fs::path& file) {
  int dots = 0;
  for (size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (letter == '=' || letter == ',' || letter == '\n') dots = 0;
    if (letter == '.' && ++dots == kMostKeyParts) {
      fail(ErrorKind::kInvalidArgument, "{}:{}: a key has more than {} dotted parts", file.string(),
           1 + std::ranges::count(text.substr(0, at), '\n'), kMostKeyParts);
    }
    at = letter == '"' || letter == '\'' || letter == '#' ? end_of_quoted(text, at) : at + 1;
  }
}

Value to_value(const toml::node& node, const fs::path& file, const std::string& key);

Value::Entries to_entries(const toml::table& table, const fs::path& file, const std::string& key) {
  // As the file has them, so that the first error is the first one reported.
  std::vector<std::pair<std::string, const toml::node*>> nodes;
  for (const auto& [name, node] : table) nodes.emplace_back(name.str(), &node);
  std::ranges::stable_sort(nodes, [](const auto& one, const auto& other) {
    return one.second->source().begin < other.second->source().begin;
  });
  Value::Entries entries;
  for (const auto& [name, node] : nodes) {
    entries.keys.push_back(name);
    entries.values.push_back(
        to_value(*node, file, (key.empty() ? "" : key + ".") + toml_key(name)));
  }
  return entries;
}

Value to_value(const toml::node& node, const fs::path& file, const std::string& key) {
  const Value::Origin origin{
      key.empty() ? file.string() : fmt::format("{}:{}", file.string(), node.source().begin.line),
      key, fs::absolute(file).parent_path()};
  if (const auto* value = node.as_boolean()) return {value->get(), origin};
  if (const auto* value = node.as_integer()) return {value->get(), origin};
  if (const auto* value = node.as_floating_point()) return {value->get(), origin};
  if (const auto* value = node.as_string()) return {value->get(), origin};
  if (const auto* table = node.as_table()) return {to_entries(*table, file, key), origin};
  const auto* array = node.as_array();
  if (array == nullptr) Value(false, origin).refuse("no setting takes a date or a time");
  Value::List list;
  for (const toml::node& item : *array) {
    list.items.push_back(to_value(item, file, fmt::format("{}[{}]", key, list.items.size())));
  }
  return {std::move(list), origin};
}

}  // namespace

std::string read_text(const fs::path& file, size_t most_bytes) {
  // Not a DiskFile, so that a pipe from the shell will do.
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> stream(std::fopen(file.c_str(), "rbe"), close);
  if (!stream) fail_errno(errno, file.string(), "cannot open");
  std::string text;
  std::string piece(size_t{1} << 16, '\0');
  while (const size_t count = std::fread(piece.data(), 1, piece.size(), stream.get())) {
    text.append(piece, 0, count);
    if (text.size() > most_bytes) {
      fail(ErrorKind::kLimit, "{}: larger than {} MiB; is it the right file?", file.string(),
           most_bytes >> 20);
    }
  }
  if (std::ferror(stream.get()) != 0) fail_errno(errno, file.string(), "cannot read");
  return text;
}

Value read_toml(const fs::path& file, size_t most_bytes) {
  const std::string text = read_text(file, most_bytes);
  check_key_parts(text, file);
  try {
    return to_value(toml::parse(text), file, "");
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::kInvalidArgument, "{}:{}: not valid TOML: {}", file.string(),
         error.source().begin.line, error.description());
  }
}

}  // namespace sparsefeed::config
