#include "features/features_file.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "features/index_table.h"

namespace sparsefeed::features {
namespace {

using Kind = FeaturePart::Kind;

constexpr std::string_view kMagic = "sparsefeed features\n";
constexpr uint32_t kVersion = 1;

static_assert(std::endian::native == std::endian::little);

[[noreturn]] void fail_damaged(std::string_view cause) {
  fail(ErrorKind::kInvalidArgument, "the features file is damaged: {}; save it again", cause);
}

std::string_view take(std::string_view& rest, size_t count) {
  if (rest.size() < count) fail_damaged("it ends too early");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

uint32_t take_number(std::string_view& rest) {
  uint32_t number = 0;
  std::memcpy(&number, take(rest, sizeof(number)).data(), sizeof(number));
  return number;
}

const Bytef* bytes_of(std::string_view text) { return reinterpret_cast<const Bytef*>(text.data()); }

FeaturePart take_part(std::string_view& rest) {
  const uint32_t kind = take_number(rest);
  const uint32_t inputs = take_number(rest);
  const uint32_t width = take_number(rest);
  const std::string_view contents = take(rest, take_number(rest));
  if (kind > static_cast<uint32_t>(Kind::kPawnPairs))
    fail_damaged(fmt::format("a part is of the unknown kind {}", kind));
  if (kind == static_cast<uint32_t>(Kind::kName)) return {.contents = contents};
  if (inputs < 1 || inputs > kMaxTableInputs) {
    fail(ErrorKind::kLimit, "a table of features has {} inputs; it may have from 1 to {}", inputs,
         kMaxTableInputs);
  }
  if (width < 1 || width > kMaxTableWidth) {
    fail(ErrorKind::kLimit, "a table of features has the width {}; it may be from 1 to {}", width,
         kMaxTableWidth);
  }
  return {static_cast<Kind>(kind), static_cast<int>(inputs), static_cast<int>(width), contents};
}

}  // namespace

std::string FeaturePart::name() const {
  constexpr std::array kClasses = {"", "PieceFeatures", "AttackFeatures", "PawnPairFeatures"};
  if (kind == Kind::kName) return std::string(contents);
  return fmt::format("{}({})", kClasses.at(static_cast<size_t>(kind)), inputs);
}

size_t FeaturePart::entry_count() const {
  if (kind == Kind::kPieces) return IndexTable::kPieceEntries;
  return IndexTable::pair_entries(kind == Kind::kAttacks ? kPieces : 2);
}

std::vector<int32_t> FeaturePart::unpack() const {
  std::vector<int32_t> entries(entry_count());
  uLongf size = entries.size() * sizeof(int32_t);
  if (::uncompress(reinterpret_cast<Bytef*>(entries.data()), &size, bytes_of(contents),
                   contents.size()) != Z_OK ||
      size != entries.size() * sizeof(int32_t)) {
    fail_damaged(
        fmt::format("the table of {} does not unpack to {} entries", name(), entries.size()));
  }
  const auto bad = std::ranges::find_if(
      entries, [this](int32_t index) { return index < kNoFeature || index >= inputs; });
  if (bad != entries.end())
    fail_damaged(fmt::format("entry {} of {} is {}", bad - entries.begin(), name(), *bad));
  return entries;
}

std::vector<FeaturePart> split_names(std::string_view names) {
  std::vector<FeaturePart> parts;
  for (size_t start = 0; start <= names.size();) {
    if (parts.size() == kMaxFeatureParts) {
      fail(ErrorKind::kLimit, "the feature set {} has more than {} parts", quote(names),
           kMaxFeatureParts);
    }
    const size_t end = std::min(names.find('+', start), names.size());
    parts.push_back({.contents = names.substr(start, end - start)});
    start = end + 1;
  }
  return parts;
}

std::vector<FeaturePart> parse_features_file(std::string_view bytes) {
  if (bytes.size() > kMaxFeaturesFileBytes) {
    fail(ErrorKind::kLimit, "the features file has more than {} MiB", kMaxFeaturesFileBytes >> 20);
  }
  if (!bytes.starts_with(kMagic)) {
    fail(ErrorKind::kInvalidArgument,
         "the features file is not one that the Python client's save() has written");
  }
  std::string_view rest = bytes.substr(kMagic.size());
  if (const uint32_t version = take_number(rest); version != kVersion) {
    fail(ErrorKind::kInvalidArgument,
         "the features file has version {}, and this sparsefeed reads version {}; upgrade it",
         version, kVersion);
  }
  if (const uint32_t checksum = take_number(rest);
      checksum != ::crc32_z(0, bytes_of(rest), rest.size())) {
    fail_damaged("its checksum is wrong (an incomplete copy?)");
  }
  std::vector<FeaturePart> parts;
  do {
    if (parts.size() == kMaxFeatureParts)
      fail(ErrorKind::kLimit, "the features file has more than {} parts", kMaxFeatureParts);
    parts.push_back(take_part(rest));
  } while (!rest.empty());
  return parts;
}

}  // namespace sparsefeed::features
