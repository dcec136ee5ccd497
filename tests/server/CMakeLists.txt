sparsefeed_test(server
  SOURCES access_test.cc reported_wait_test.cc shared_memory_test.cc stream_call_test.cc text_test.cc
  LIBRARIES sparsefeed_server_service sparsefeed_server_shared_memory)
