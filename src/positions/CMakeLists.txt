# Opening and reading files of positions, for streams and the offline commands, and a stream's order.
sparsefeed_library(positions
  SOURCES
    block_list.cc
    block_reader.cc
    calibration.cc
    encoders.cc
    file_reader.cc
    file_set.cc
    opening.cc
    position_file.cc
    position_order.cc
    position_stream.cc
    position_window.cc
    preparation.cc
    settings.cc
    source_filters.cc
    stage.cc
    survey.cc
    window_shape.cc
  PUBLIC sparsefeed_features sparsefeed_formats sparsefeed_stream)
