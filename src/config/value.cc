#include "config/value.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace sparsefeed::config {
namespace {

template <class T>
std::optional<T> parse(const std::string& text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

// K, KB and KiB all mean 1024.
std::optional<double> bytes_per(std::string unit) {
  std::erase(unit, ' ');
  for (char& letter : unit) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  if (unit.empty() || unit == "b") return 1;
  const size_t power = std::string_view("kmgt").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos ||
      !(rest.empty() || rest == "b" || rest == "i" || rest == "ib"))
    return std::nullopt;
  return static_cast<double>(uint64_t{1} << (10 * (power + 1)));
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

template <class Items, class Show>
std::string joined(const Items& items, const Show& show) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) text += (i == 0 ? "" : ", ") + show(i);
  return text;
}

struct TomlWriter {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const {
    const std::string text = fmt::format("{}", value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  std::string operator()(const std::string& text) const { return toml_string(text); }
  std::string operator()(const Value::Untyped& value) const { return toml_string(value.text); }
  std::string operator()(const Value::List& list) const {
    return "[" + joined(list.items, [&](size_t i) { return list.items[i].to_toml(); }) + "]";
  }
  std::string operator()(const Value::Entries& table) const {
    const auto entry = [&](size_t i) {
      return toml_key(table.keys[i]) + " = " + table.values[i].to_toml();
    };
    return table.keys.empty() ? "{}" : "{ " + joined(table.keys, entry) + " }";
  }
};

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
  constexpr double kLargest = 0x1p62;
  if (std::holds_alternative<int64_t>(content_)) return integer(0, static_cast<int64_t>(kLargest));
  if (std::holds_alternative<std::string>(content_) || std::holds_alternative<Untyped>(content_)) {
    const size_t digits = std::min(text().find_first_not_of("0123456789."), text().size());
    const auto amount = parse<double>(text().substr(0, digits));
    const auto unit = bytes_per(text().substr(digits));
    if (amount && unit && *amount * *unit <= kLargest)
      return static_cast<uint64_t>(*amount * *unit);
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
  return origin_.folder / text();
}

size_t Value::choice(const Names& names) const {
  const auto found = std::ranges::find(names, text());
  if (found == names.end()) {
    refuse_type("one of " + joined(names, [&](size_t i) { return toml_string(names[i]); }));
  }
  return found - names.begin();
}

std::vector<Value> Value::list() const {
  if (const auto* list = std::get_if<List>(&content_)) return list->items;
  const auto* given = std::get_if<Untyped>(&content_);
  if (given == nullptr) refuse_type("a list");
  std::vector<Value> items;
  for (size_t start = 0; start <= given->text.size();) {
    const size_t end = std::min(given->text.find(':', start), given->text.size());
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

std::string Value::to_toml() const { return std::visit(TomlWriter(), content_); }

void Value::refuse(std::string_view problem) const {
  fail(ErrorKind::kInvalidArgument, "{}: {}{}{}", origin_.place, origin_.key,
       origin_.key.empty() ? "" : ": ", problem);
}

void Value::refuse_type(std::string_view wanted) const {
  const bool is_table = std::holds_alternative<Entries>(content_);
  refuse(fmt::format("must be {}, not {}", wanted,
                     is_list()  ? "a list"
                     : is_table ? "a table"
                                : to_toml()));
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

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\u{:04x}", byte);
      continue;
    }
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

std::string toml_key(std::string_view key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](uint8_t letter) {
    return std::isalnum(letter) || letter == '_' || letter == '-';
  });
  return bare ? std::string(key) : toml_string(key);
}

std::optional<std::string_view> nearest(std::string_view name, const Names& names,
                                        size_t most_edits) {
  constexpr size_t kLongest = 256;
  const auto distance = [&](std::string_view other) {
    return edit_distance(name.substr(0, kLongest), other);
  };
  const auto best = std::ranges::min_element(names, {}, distance);
  if (best == names.end() || distance(*best) > most_edits) return std::nullopt;
  return *best;
}

}  // namespace sparsefeed::config
