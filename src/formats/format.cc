#include "formats/format.h"

#include <algorithm>
#include <variant>

#include "base/dispatcher.h"
#include "formats/bin/reader.h"
#include "formats/binpack/layout.h"
#include "formats/binpack/reader.h"

namespace sparsefeed::formats {
namespace {

// Every handler sees every file, and judges it by its first bytes.
using Detector = Dispatcher<std::monostate, const Format*(std::string_view head)>;

Detector::Outcome detect_binpack(const Detector::Next& /*next*/, std::string_view head) {
  // A file with no entries is empty, and one cut within the magic is reported as damage.
  const std::string_view start = head.substr(0, binpack::kMagic.size());
  if (binpack::kMagic.starts_with(start)) return &binpack::reader();
  return Declined{fmt::format("it starts with {}, not 'BINP'", quote(start))};
}

Detector::Outcome detect_bin(const Detector::Next& /*next*/, std::string_view head) {
  const char* flaw = bin::first_record_flaw(head);
  if (flaw == nullptr) return &bin::reader();
  return Declined{fmt::format("its first record has {}", flaw)};
}

}  // namespace

void shorten(std::vector<Damage>& damage) {
  constexpr size_t kMostReports = 8;
  std::ranges::stable_sort(damage, {}, &Damage::offset);
  if (damage.size() <= kMostReports) return;
  const size_t unlisted = damage.size() - kMostReports;
  damage.resize(kMostReports);
  damage.shrink_to_fit();
  damage.back().cause += fmt::format("; {} more faults follow close by", unlisted);
}

const Format& detect_format(const File& file) {
  static const Detector detector("tell its format", ErrorKind::kInvalidArgument,
                                 {{"binpack", 1, [](auto) { return true; }, detect_binpack},
                                  {"bin", 0, [](auto) { return true; }, detect_bin}});
  std::vector<uint8_t> head(std::min<uint64_t>(file.size(), 64));
  file.read(0, head);
  try {
    return *detector({}, {reinterpret_cast<const char*>(head.data()), head.size()});
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", file.name(), error.what());
  }
}

}  // namespace sparsefeed::formats
