# What the server does for a call, whatever carries it. It needs protobuf, but not gRPC.

# What a call and a transport pass to each other.
server_library(wire
  SOURCES wire/frames.cc wire/status.cc
  PUBLIC sparsefeed_proto sparsefeed_server_base sparsefeed_stream)

# The daemon's state, who gets in, and the life of a call.
server_library(service
  SOURCES
    access/access.cc
    access/open_calls.cc
    access/peer_user.cc
    access/secret_files.cc
    calls/call_context.cc
    calls/stream_call.cc
    daemon.cc
    damage_list.cc
    monitor.cc
    reported_wait.cc
    root_watch.cc
  PUBLIC sparsefeed_server_settings sparsefeed_server_wire
  PRIVATE sparsefeed_clusters OpenSSL::Crypto)

# From each method's request to its work.
server_library(methods
  SOURCES
    methods/cluster_methods.cc
    methods/join_job.cc
    methods/method_table.cc
    methods/parsing.cc
    methods/position_messages.cc
    methods/position_methods.cc
    methods/queries.cc
    methods/requests.cc
    methods/standard_services.cc
    methods/status_queries.cc
  PUBLIC sparsefeed_server_service
  PRIVATE sparsefeed_cluster_stream sparsefeed_positions sparsefeed_standard_proto)
