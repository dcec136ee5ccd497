sparsefeed_test(remote
  SOURCES checksum_test.cc download_test.cc signature_test.cc url_test.cc
  LIBRARIES sparsefeed_remote)
