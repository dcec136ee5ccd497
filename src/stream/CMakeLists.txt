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
  PUBLIC sparsefeed_base
  PRIVATE Boost::headers PkgConfig::xxhash)

# TSan cannot follow the fences that Asio puts around handlers, and its locks order them anyway.
if(SPARSEFEED_SANITIZE STREQUAL thread)
  target_compile_definitions(sparsefeed_stream PRIVATE BOOST_ASIO_DISABLE_FENCED_BLOCK)
endif()

sparsefeed_library(position_stream
  SOURCES
    positions/block_list.cc
    positions/block_reader.cc
    positions/opening.cc
    positions/position_file.cc
    positions/position_order.cc
    positions/position_stream.cc
    positions/survey.cc
    positions/window_shape.cc
  PUBLIC sparsefeed_features sparsefeed_formats sparsefeed_stream)

sparsefeed_library(cluster_stream
  SOURCES
    clusters/epochs.cc
    clusters/files.cc
    clusters/loads.cc
    clusters/minibatch_order.cc
    clusters/minibatch_stream.cc
    clusters/tile_file.cc
    clusters/tile_order.cc
    clusters/tile_stream.cc
  PUBLIC sparsefeed_clusters sparsefeed_stream)
