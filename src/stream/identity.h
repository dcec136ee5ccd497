#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sparsefeed::stream {

// Of the orders of positions, tiles and clusters alike.
inline constexpr uint32_t kOrderVersion = 2;

// All that a stream's order depends on. With a cursor, it is what a trainer saves.
struct Identity {
  struct File {
    uint64_t id = 0;
    std::string name;  // empty in a state that has no names
  };

  // For people. Empty if `saved` has these settings.
  std::string differences_from(const Identity& saved) const;

  uint32_t order_version = kOrderVersion;
  std::map<std::string, std::string> settings;  // in clear, so that a mismatch can be named
  std::vector<std::vector<File>> files;         // per source
  // Not saved: it lets one running server see that a file has changed since an earlier call.
  std::vector<uint64_t> witness;
};

// What becomes of weights, filters and files that are not the saved ones.
enum class Changes : uint8_t {
  kImpossible,  // this kind of stream has no stages
  kRefuse,
  kAdopt,
};

// Where a stream starts from: the settings that a state gives it, and the rest of that state.
struct Resumption {
  static constexpr uint64_t kLastEpoch = uint64_t{1} << 30;

  // Migrates a state of an earlier version, and throws for one of a later version.
  explicit Resumption(std::optional<Identity> state);

  // Adds those settings to a stream's own.
  void describe(Identity& identity) const;

  // Throws, naming the differences, unless a stream with these settings may go on from that state.
  void require_settings(const Identity& now, const Identity& then) const;

  // What to do about a change that is refused.
  std::string_view advice() const;

  Changes changes = Changes::kImpossible;
  uint64_t epoch = 0;
  bool release_1_defaults = false;
  std::optional<Identity> saved;  // none for a new stream, and at the start of an epoch
};

}  // namespace sparsefeed::stream
