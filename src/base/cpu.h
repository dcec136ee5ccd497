#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sparsefeed {

// Instruction sets that kernels are written for. Each includes the ones before it.
enum class CpuLevel {
  kPortable,
  kAvx2,    // with BMI1, BMI2, LZCNT and POPCNT
  kAvx512,  // with VBMI2 and its peers: Ice Lake, Zen 4 and later
};

std::string_view to_string(CpuLevel level);

// Throws unless `name` is "portable", "avx2" or "avx512".
CpuLevel parse_cpu_level(std::string_view name);

// Every level that this CPU and operating system can run, lowest first.
std::vector<CpuLevel> supported_cpu_levels();

// The best supported level, capped by SPARSEFEED_CPU. Throws if that names no level.
CpuLevel cpu_level();

// False where pext and pdep are missing, or microcoded and slower than a loop (Zen 1 and 2).
bool has_fast_pext();

// A handler for a Dispatcher whose signature is the CpuLevel. It never declines.
template <class Kernels, class Kernel>
typename Kernels::Handler kernel_handler(CpuLevel needs, Kernel kernel) {
  return {
      .name = std::string(to_string(needs)),
      .specificity = static_cast<int>(needs),
      .matches = [needs](CpuLevel level) { return level >= needs; },
      .run = [kernel](const typename Kernels::Next&, auto&&... args) { return kernel(args...); }};
}

}  // namespace sparsefeed

// Functions defined between SPARSEFEED_BEGIN_TARGET and SPARSEFEED_END_TARGET may use that level's
// instructions. Compiler flags per file would be simpler, but would also rebuild the inline
// functions of shared headers, and the linker may keep that copy for everyone. So include all
// ordinary headers before the region starts.
#define SPARSEFEED_AVX2 "avx2,bmi,bmi2,lzcnt,popcnt"
#define SPARSEFEED_AVX512                                                              \
  "avx2,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vbmi," \
  "avx512vbmi2,avx512bitalg,avx512vpopcntdq,gfni"
#define SPARSEFEED_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define SPARSEFEED_BEGIN_TARGET(features) \
  SPARSEFEED_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define SPARSEFEED_END_TARGET SPARSEFEED_PRAGMA(clang attribute pop)
#else
#define SPARSEFEED_BEGIN_TARGET(features) \
  SPARSEFEED_PRAGMA(GCC push_options) SPARSEFEED_PRAGMA(GCC target(features))
#define SPARSEFEED_END_TARGET SPARSEFEED_PRAGMA(GCC pop_options)
#endif
