#include "base/cpu.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"

namespace sparsefeed {
namespace {

constexpr std::array<std::string_view, 3> kLevelNames = {"portable", "avx2", "avx512"};

#ifdef __x86_64__
// The compiler's own test finds no features unless the vendor is Intel or AMD, and so none on
// Hygon.
struct CpuId {
  explicit CpuId(unsigned leaf) { __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx); }

  // All 0 for a leaf that the CPU lacks.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

bool has_all(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

[[gnu::target("xsave")]] uint64_t registers_that_the_system_saves() { return _xgetbv(0); }

CpuLevel best_level() {
  constexpr uint64_t kAvxRegisters = 0x06;
  constexpr uint64_t kAvx512Registers = 0xe6;
  const CpuId extended(7);
  if (!has_all(CpuId(1).ecx, bit_OSXSAVE | bit_AVX | bit_POPCNT) ||
      !has_all(CpuId(0x80000001).ecx, bit_LZCNT) ||
      !has_all(extended.ebx, bit_AVX2 | bit_BMI | bit_BMI2) ||
      !has_all(registers_that_the_system_saves(), kAvxRegisters)) {
    return CpuLevel::kPortable;
  }
  const bool has_avx512 =
      has_all(extended.ebx, static_cast<unsigned>(bit_AVX512F | bit_AVX512BW | bit_AVX512CD |
                                                  bit_AVX512DQ | bit_AVX512VL)) &&
      has_all(extended.ecx, bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512BITALG |
                                bit_AVX512VPOPCNTDQ | bit_GFNI) &&
      has_all(registers_that_the_system_saves(), kAvx512Registers);
  return has_avx512 ? CpuLevel::kAvx512 : CpuLevel::kAvx2;
}

// AMD's families before Zen 3, and Hygon's, which is Zen 1. Intel's have other numbers.
bool has_microcoded_pext() {
  const unsigned signature = CpuId(1).eax;
  const unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
  return family >= 0x15 && family <= 0x18;
}
#endif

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
  // In a virtual machine, each question to the CPU takes microseconds.
  static const CpuLevel best = best_level();
  if (best >= CpuLevel::kAvx2) levels.push_back(CpuLevel::kAvx2);
  if (best >= CpuLevel::kAvx512) levels.push_back(CpuLevel::kAvx512);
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
  static const bool is_fast = has_all(CpuId(7).ebx, bit_BMI2) && !has_microcoded_pext();
  return is_fast;
#else
  return false;
#endif
}

}  // namespace sparsefeed
