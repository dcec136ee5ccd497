server_library(shared_memory
  SOURCES
    shared_memory/client_socket.cc
    shared_memory/shared_memory.cc
    shared_memory/slot_writer.cc
    shared_memory/slots.cc
  PUBLIC sparsefeed_server_service
  PRIVATE Boost::headers OpenSSL::Crypto)

server_library(grpc
  SOURCES
    grpc/accepted_sockets.cc
    grpc/exchange.cc
    grpc/library_logs.cc
    grpc/query_reactors.cc
    grpc/reactor.cc
    grpc/rpc_server.cc
    grpc/stream_reactor.cc
  PUBLIC sparsefeed_server_service
  PRIVATE sparsefeed_server_shared_memory PkgConfig::grpc)
