sparsefeed_library(filter
  SOURCES audit.cc curves.cc result_model.cc settings.cc filter_tables.cc
  PUBLIC sparsefeed_chess)
