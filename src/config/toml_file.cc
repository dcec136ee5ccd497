// The only file that sees toml++.

#include "config/toml_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <sstream>

namespace sparsefeed::config {
namespace {

namespace fs = std::filesystem;

constexpr int kMostKeyParts = 8;

// The offset just past the string or comment that starts at `at`.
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

// The file that values are read from.
struct File {
  std::string name;
  fs::path folder;
};

Value to_value(const toml::node& node, const File& file, const std::string& key);

Value::Entries to_entries(const toml::table& table, const File& file, const std::string& key) {
  // The keys keep the order of the file, so that the first error is the first one reported.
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

Value to_value(const toml::node& node, const File& file, const std::string& key) {
  const Value::Origin origin{
      key.empty() ? file.name : fmt::format("{}:{}", file.name, node.source().begin.line), key,
      file.folder};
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

// Makes the toml++ node for each kind of content.
struct NodeMaker {
  template <class Plain>
  toml::value<Plain> operator()(const Plain& plain) const {
    return toml::value<Plain>(plain);
  }

  toml::value<std::string> operator()(const Value::Untyped& untyped) const {
    return (*this)(untyped.text);
  }

  toml::array operator()(const Value::List& list) const {
    toml::array array;
    for (const Value& item : list.items)
      std::visit([&](const auto& content) { array.push_back((*this)(content)); }, item.content());
    return array;
  }

  toml::table operator()(const Value::Entries& entries) const {
    toml::table table;
    for (size_t i = 0; i < entries.keys.size(); ++i) {
      std::visit([&](const auto& content) { table.insert(entries.keys[i], (*this)(content)); },
                 entries.values[i].content());
    }
    table.is_inline(inline_tables);
    return table;
  }

  bool inline_tables;
};

std::string text_of(const toml::node& node) {
  constexpr auto kStyle =
      toml::format_flags::allow_unicode_strings | toml::format_flags::indent_array_elements;
  std::ostringstream text;
  text << toml::toml_formatter(node, kStyle);
  return std::move(text).str();
}

}  // namespace

Value read_toml(const fs::path& file, size_t most_bytes) {
  const std::string text = read_text(file, most_bytes);
  check_key_parts(text, file);
  try {
    return to_value(toml::parse(text), {file.string(), fs::absolute(file).parent_path()}, "");
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::kInvalidArgument, "{}:{}: not valid TOML: {}", file.string(),
         error.source().begin.line, error.description());
  }
}

std::string to_toml_file(const Value::Entries& table) {
  return text_of(NodeMaker{.inline_tables = false}(table)) + "\n";
}

std::string to_toml(const Value& value) {
  return std::visit(
      [](const auto& content) { return text_of(NodeMaker{.inline_tables = true}(content)); },
      value.content());
}

std::string toml_string(std::string_view text) { return text_of(toml::value<std::string>(text)); }

std::string toml_key(std::string_view key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](uint8_t letter) {
    return std::isalnum(letter) || letter == '_' || letter == '-';
  });
  return bare ? std::string(key) : toml_string(key);
}

}  // namespace sparsefeed::config
