sparsefeed_library(features
  SOURCES batch.cc feature_set.cc king_piece.cc threats.cc
  PUBLIC sparsefeed_chess)
