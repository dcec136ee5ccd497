sparsefeed_library(features
  SOURCES avx512/kernel.cc batch.cc feature_set.cc king_piece.cc threats.cc
  PUBLIC sparsefeed_chess)
sparsefeed_vector_kernels(avx512/kernel.cc)
