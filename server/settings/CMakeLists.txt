server_library(settings
  SOURCES
    address.cc
    certificates.cc
    datasets.cc
    settings.cc
    tls.cc
    token_folder.cc
    tokens.cc
  PUBLIC sparsefeed_config sparsefeed_remote sparsefeed_server_base sparsefeed_stream
  PRIVATE Boost::headers OpenSSL::Crypto)
