#include "base/cpu.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"

namespace sparsefeed {
namespace {

constexpr std::array<std::string_view, 3> kLevelNames = {"portable", "avx2", "avx512"};

}  // namespace

std::string_view to_string(CpuLevel level) { return kLevelNames.at(static_cast<size_t>(level)); }

CpuLevel parse_cpu_level(std::string_view name) {
  const auto* found = std::ranges::find(kLevelNames, name);
  if (found == kLevelNames.end()) {
    fail(ErrorKind::kInvalidArgument, "SPARSEFEED_CPU is {}; use portable, avx2 or avx512",
         quote(name));
  }
  return static_cast<CpuLevel>(found - kLevelNames.begin());
}

std::vector<CpuLevel> supported_cpu_levels() {
  std::vector<CpuLevel> levels = {CpuLevel::kPortable};
#ifdef __x86_64__
  // No CPU has BMI2 without LZCNT.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
      !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("popcnt")) {
    return levels;
  }
  levels.push_back(CpuLevel::kAvx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
      __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bitalg") &&
      __builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("gfni")) {
    levels.push_back(CpuLevel::kAvx512);
  }
#endif
  return levels;
}

CpuLevel cpu_level() {
  static const CpuLevel level = [] {
    const CpuLevel best = supported_cpu_levels().back();
    const char* cap = std::getenv("SPARSEFEED_CPU");  // NOLINT(concurrency-mt-unsafe): never set
    return cap == nullptr || *cap == '\0' ? best : std::min(best, parse_cpu_level(cap));
  }();
  return level;
}

bool has_fast_pext() {
#ifdef __x86_64__
  return __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam15h") &&
         !__builtin_cpu_is("amdfam17h");
#else
  return false;
#endif
}

}  // namespace sparsefeed
