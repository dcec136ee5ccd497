sparsefeed_test(stream
  SOURCES batch_planner_test.cc control_queue_test.cc engine_test.cc for_each_test.cc
          opening_test.cc position_stream_test.cc position_window_test.cc scheduler_test.cc
  LIBRARIES sparsefeed_positions PkgConfig::zstd ZLIB::ZLIB)
