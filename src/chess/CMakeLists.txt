sparsefeed_library(chess
  SOURCES fen.cc moves.cc notation.cc record.cc self_play.cc
  PUBLIC sparsefeed_base)
sparsefeed_small_structs(sparsefeed_chess)
