// Settings that know where they came from, so that every error can say so.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace sparsefeed::config {

using Names = std::vector<std::string_view>;

class Table;

// A value from a TOML file, a variable or a flag. Asking for a type that it does not have throws
// "FILE:LINE: KEY: what is wrong".
class Value {
 public:
  // From a variable or a flag, where the reader decides the type.
  struct Untyped {
    std::string text;
  };
  struct List {
    std::vector<Value> items;
  };
  struct Entries {
    // Adds a value that came from nowhere, for a table that is to be written.
    template <class T>
    void add(std::string key, T content) {
      keys.push_back(std::move(key));
      values.push_back({std::move(content), {}});
    }

    std::vector<std::string> keys;
    std::vector<Value> values;
  };
  using Content = std::variant<bool, int64_t, double, std::string, Untyped, List, Entries>;

  struct Origin {
    std::string place;             // "FILE:LINE", or the name of a variable or a flag
    std::string key;               // dotted; empty if the place says it all
    std::filesystem::path folder;  // where relative paths start
  };

  Value(Content content, Origin origin);

  const Content& content() const { return content_; }
  const Origin& origin() const { return origin_; }

  // Whether the value is the string "__none__", which unsets it.
  bool is_none() const;
  bool is_list() const { return std::holds_alternative<List>(content_); }

  bool boolean() const;
  int64_t integer(int64_t least, int64_t most) const;
  double number() const;  // finite
  double number(double least, double most) const;
  uint64_t size() const;  // in bytes, from an integer or the likes of "8GiB"
  const std::string& text() const;
  std::filesystem::path path() const;
  size_t choice(const Names& names) const;  // the index of the value's text in `names`

  // The items of a list. Untyped text is cut at colons.
  std::vector<Value> list() const;
  // As list(), but one value may stand for a list of one.
  std::vector<Value> one_or_more() const;

  // The value as a table with no keys but `keys`. The error for another names the nearest of them.
  Table table(const Names& keys) const;
  // The entries of a table whose keys the user chooses.
  const Entries& entries() const;

  [[noreturn]] void refuse(std::string_view problem) const;

  // Runs `action`, and puts this value's place before the message of an Error that it throws.
  template <class Action>
  decltype(auto) blame(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      refuse(error.what());
    }
  }

 private:
  [[noreturn]] void refuse_type(std::string_view wanted) const;

  Content content_;
  Origin origin_;
};

// A table whose keys have been checked. A key that is "__none__" counts as absent.
class Table {
 public:
  const Value& value() const { return value_; }

  const Value* find(std::string_view key) const;
  const Value& at(std::string_view key) const;

 private:
  friend class Value;
  explicit Table(Value value) : value_(std::move(value)) {}

  Value value_;
};

}  // namespace sparsefeed::config
