find_package(Boost 1.74 REQUIRED)

# Scheduling, caching and cursors, for any kind of data.
sparsefeed_library(stream
  SOURCES
    admission.cc
    batch_planner.cc
    cache.cc
    control_queue.cc
    engine.cc
    file_list.cc
    identity.cc
    saved_files.cc
    scheduler.cc
    single_batch.cc
    stream.cc
  PUBLIC sparsefeed_storage
  PRIVATE Boost::headers PkgConfig::xxhash)

# TSan cannot follow the fences that Asio puts around handlers, and its locks order them anyway.
if(SPARSEFEED_SANITIZE STREQUAL thread)
  target_compile_definitions(sparsefeed_stream PRIVATE BOOST_ASIO_DISABLE_FENCED_BLOCK)
endif()
