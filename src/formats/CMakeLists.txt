sparsefeed_library(formats
  SOURCES
    format.cc
    bin/reader.cc
    binpack/chunk_finder.cc
    binpack/kernel_avx2.cc
    binpack/kernel_avx512.cc
    binpack/kernels.cc
    binpack/reader.cc
    binpack/stem.cc
    binpack/writer.cc
  PUBLIC sparsefeed_filter)

# GCC 12.2 warns about the placeholder operands inside its own AVX-512 intrinsics.
set_source_files_properties(binpack/kernel_avx512.cc PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
