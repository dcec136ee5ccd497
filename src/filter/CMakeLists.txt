sparsefeed_library(filter
  SOURCES audit.cc curves.cc filter_tables.cc keep_bound.cc keep_queue.cc own_rules.cc
          result_model.cc settings.cc
  PUBLIC sparsefeed_chess sparsefeed_expression)
