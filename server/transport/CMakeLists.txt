server_library(shared_memory
  SOURCES
    shared_memory/client_socket.cc
    shared_memory/shared_memory.cc
    shared_memory/slot_writer.cc
    shared_memory/slots.cc
  PUBLIC sparsefeed_server_wire Boost::headers
  PRIVATE OpenSSL::Crypto)

if(SPARSEFEED_BUILD_SERVER)
  server_library(grpc
    SOURCES
      grpc/acceptor.cc
      grpc/call_router.cc
      grpc/conversions.cc
      grpc/grpc_server.cc
      grpc/library_logs.cc
      grpc/listening_sockets.cc
      grpc/peers.cc
      grpc/query_reactors.cc
      grpc/stream_reactor.cc
      grpc/tls_credentials.cc
    PUBLIC sparsefeed_server_service
    PRIVATE sparsefeed_server_methods sparsefeed_server_shared_memory PkgConfig::grpc)
endif()
