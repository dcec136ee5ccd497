sparsefeed_library(filter
  SOURCES audit.cc curves.cc result_model.cc settings.cc sieve.cc
  PUBLIC sparsefeed_chess)
