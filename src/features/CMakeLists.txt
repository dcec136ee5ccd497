find_package(ZLIB REQUIRED)

sparsefeed_library(features
  SOURCES
    avx2/kernel.cc
    avx512/kernel.cc
    batch.cc
    feature_set.cc
    features_file.cc
    full_threats.cc
    king_piece.cc
    pair_table.cc
    piece_table.cc
  PUBLIC sparsefeed_chess sparsefeed_expression
  PRIVATE PkgConfig::xxhash ZLIB::ZLIB)
sparsefeed_vector_kernels(avx512/kernel.cc)
