#include "config/value.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/nearest.h"
#include "base/url_text.h"
#include "config/size.h"
#include "config/toml_file.h"

namespace sparsefeed::config {
namespace {

template <class T>
std::optional<T> parse(const std::string& text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

// Items are parted by colons, but for those of a URL's scheme and host.
size_t first_item_length(std::string_view items) {
  size_t from = 0;
  if (is_url(items)) {
    from = items.find_first_not_of('/', items.find(':') + 1);
    if (from != items.npos && items[from] == '[') from = items.find(']', from);
    const size_t stop = items.find_first_of(":/", from);
    // A password stays in its URL too, which is then refused without it being shown.
    const size_t sign = items.substr(0, items.find('/', from)).find('@', from);
    const bool has_port =
        stop < items.size() - 1 && items[stop] == ':' && std::isdigit(items[stop + 1]) != 0;
    if (has_port || sign != items.npos) from = items.find('/', stop);
  }
  return std::min(items.size(), items.find(':', from));
}

}  // namespace

Value::Value(Content content, Origin origin)
    : content_(std::move(content)), origin_(std::move(origin)) {}

bool Value::is_none() const {
  return (std::holds_alternative<std::string>(content_) ||
          std::holds_alternative<Untyped>(content_)) &&
         text() == "__none__";
}

bool Value::boolean() const {
  if (const auto* value = std::get_if<bool>(&content_)) return *value;
  if (const auto* given = std::get_if<Untyped>(&content_)) {
    if (given->text == "true" || given->text == "1") return true;
    if (given->text == "false" || given->text == "0") return false;
  }
  refuse_type("true or false");
}

int64_t Value::integer(int64_t least, int64_t most) const {
  std::optional<int64_t> found;
  if (const auto* value = std::get_if<int64_t>(&content_)) found = *value;
  if (const auto* given = std::get_if<Untyped>(&content_)) found = parse<int64_t>(given->text);
  if (!found) refuse_type("an integer");
  if (*found < least || *found > most) refuse_type(fmt::format("from {} to {}", least, most));
  return *found;
}

double Value::number() const {
  std::optional<double> found;
  if (const auto* value = std::get_if<double>(&content_)) found = *value;
  if (const auto* value = std::get_if<int64_t>(&content_)) found = static_cast<double>(*value);
  if (const auto* given = std::get_if<Untyped>(&content_)) found = parse<double>(given->text);
  if (!found || !std::isfinite(*found)) refuse_type("a number");
  return *found;
}

double Value::number(double least, double most) const {
  const double found = number();
  if (found < least || found > most) refuse_type(fmt::format("from {} to {}", least, most));
  return found;
}

uint64_t Value::size() const {
  if (std::holds_alternative<int64_t>(content_)) return integer(0, kLargestSize);
  if (std::holds_alternative<std::string>(content_) || std::holds_alternative<Untyped>(content_)) {
    if (const std::optional<uint64_t> bytes = parse_size(text())) return *bytes;
  }
  refuse_type("a size such as \"8GiB\"");
}

const std::string& Value::text() const {
  if (const auto* value = std::get_if<std::string>(&content_)) return *value;
  if (const auto* given = std::get_if<Untyped>(&content_)) return given->text;
  refuse_type("a string");
}

std::filesystem::path Value::path() const {
  if (text().empty() || text().find('\0') != std::string::npos) refuse_type("a path");
  if (is_url(text())) refuse("must be a path on this machine, not a URL");
  return origin_.folder / text();
}

size_t Value::choice(const Names& names) const {
  const auto found = std::ranges::find(names, text());
  if (found == names.end()) refuse_type(fmt::format("one of \"{}\"", fmt::join(names, "\", \"")));
  return found - names.begin();
}

std::vector<Value> Value::list() const {
  if (const auto* list = std::get_if<List>(&content_)) return list->items;
  const auto* given = std::get_if<Untyped>(&content_);
  if (given == nullptr) refuse_type("a list");
  std::vector<Value> items;
  for (size_t start = 0; start <= given->text.size();) {
    const size_t end = start + first_item_length(std::string_view(given->text).substr(start));
    items.emplace_back(Untyped{given->text.substr(start, end - start)}, origin_);
    start = end + 1;
  }
  return items;
}

std::vector<Value> Value::one_or_more() const {
  if (!is_list() && !std::holds_alternative<Untyped>(content_)) return {*this};
  std::vector<Value> items = list();
  if (items.empty()) refuse("the list is empty");
  return items;
}

Table Value::table(const Names& keys) const {
  const Entries& given = entries();
  for (size_t i = 0; i < given.keys.size(); ++i) {
    if (std::ranges::find(keys, given.keys[i]) != keys.end()) continue;
    given.values[i].refuse(
        fmt::format("unknown key; did you mean {}?", nearest(given.keys[i], keys).value_or("")));
  }
  return Table(*this);
}

const Value::Entries& Value::entries() const {
  if (const auto* table = std::get_if<Entries>(&content_)) return *table;
  refuse_type("a table");
}

void Value::refuse(std::string_view problem) const {
  fail(ErrorKind::kInvalidArgument, "{}: {}{}{}", origin_.place, origin_.key,
       origin_.key.empty() ? "" : ": ", problem);
}

void Value::refuse_type(std::string_view wanted) const {
  const bool is_table = std::holds_alternative<Entries>(content_);
  refuse(fmt::format("must be {}, not {}", wanted,
                     is_list()  ? "a list"
                     : is_table ? "a table"
                                : to_toml(*this)));
}

const Value* Table::find(std::string_view key) const {
  const auto& [keys, values] = value_.entries();
  const auto found = std::ranges::find(keys, key);
  if (found == keys.end()) return nullptr;
  const Value& value = values[found - keys.begin()];
  return value.is_none() ? nullptr : &value;
}

const Value& Table::at(std::string_view key) const {
  const Value* found = find(key);
  if (found == nullptr) value_.refuse(fmt::format("the key {} is missing", key));
  return *found;
}

}  // namespace sparsefeed::config
