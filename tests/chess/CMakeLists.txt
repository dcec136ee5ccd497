sparsefeed_test(chess SOURCES fen_test.cc moves_test.cc record_test.cc self_play_test.cc)
