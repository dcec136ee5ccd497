// What a kind of data provides in order to be streamed. A stream is a sequence of items, cut into
// windows that can each be computed without the others; batches run across them.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "stream/job.h"

namespace sparsefeed::stream {

// A place in a stream: the next item is number `offset` of window `window`.
struct Cursor {
  uint64_t window = 0;
  uint64_t offset = 0;

  auto operator<=>(const Cursor&) const = default;
};

class Window : public Product {
 public:
  virtual uint64_t size() const = 0;

  std::vector<Damage> damage;                  // what was skipped on the way
  std::map<std::string, std::string> notices;  // by topic; a stream warns once of each
};

// The sequence of windows. Thread-safe.
class Order : public Product {
 public:
  struct Outline {
    // How a source is gone through, in turns that each read one of its blocks.
    struct Source {
      uint64_t blocks = 0;
      uint64_t first_turn = 0;  // of `first_window`
      double turns_per_window = 0;
      double items = 0;  // in one pass; an estimate
    };

    uint64_t first_window = 0;        // those before it are of earlier stages
    std::vector<Source> sources;      // only for positions
    std::optional<uint64_t> windows;  // none if the stream is endless
    // Every window has exactly `items` and costs nothing to make: the work is all in the batches.
    bool uniform = false;
    // Estimates for one window, good enough to plan memory and look-ahead with.
    uint64_t items = 1;
    uint64_t bytes = 0;
    uint64_t parts = 1;
    // Data that the order itself keeps, and that admission must reserve.
    uint64_t resident_bytes = 0;
    // So many empty windows in a row are an error, which keeps an endless stream from spinning.
    uint64_t empty_run_limit = UINT64_MAX;
    std::string empty_run_message;
  };

  virtual const Outline& outline() const = 0;

  // A job that makes a Window. The order outlives it. This call itself must be quick.
  virtual Job window_job(uint64_t window) const = 0;

  // Likewise, for a Survey of the data around that window, if this kind of data has one.
  virtual std::optional<Job> survey_job(uint64_t /*window*/) const { return std::nullopt; }
};

// Some consecutive items of one window.
struct Slice {
  uint64_t window = 0;
  uint64_t begin = 0;
  uint64_t count = 0;

  bool operator==(const Slice&) const = default;
};

}  // namespace sparsefeed::stream
