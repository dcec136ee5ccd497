# What the server does for a call, whatever carries it. It needs protobuf, but not gRPC.
server_library(service
  SOURCES
    access/access.cc
    access/open_calls.cc
    access/peer_user.cc
    access/secret_files.cc
    methods/cluster_methods.cc
    methods/join_job.cc
    methods/position_messages.cc
    methods/position_methods.cc
    methods/queries.cc
    methods/requests.cc
    methods/standard_services.cc
    daemon.cc
    frames.cc
    monitor.cc
  PUBLIC sparsefeed_proto sparsefeed_server_settings
  PRIVATE sparsefeed_cluster_stream sparsefeed_positions sparsefeed_standard_proto OpenSSL::Crypto)
