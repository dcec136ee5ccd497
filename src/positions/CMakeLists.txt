sparsefeed_library(positions
  SOURCES
    block_list.cc
    block_reader.cc
    opening.cc
    position_file.cc
    position_order.cc
    position_stream.cc
    survey.cc
    window_shape.cc
  PUBLIC sparsefeed_features sparsefeed_formats sparsefeed_stream)
