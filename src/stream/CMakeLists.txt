find_package(Boost 1.74 REQUIRED)

# Scheduling, caching and cursors, for any kind of data.
sparsefeed_library(stream
  SOURCES
    admission.cc
    batch_planner.cc
    cache.cc
    control_queue.cc
    digest.cc
    engine.cc
    file_list.cc
    for_each.cc
    identity.cc
    lister.cc
    listing.cc
    opener.cc
    part.cc
    saved_files.cc
    scheduler.cc
    single_batch.cc
    source.cc
    stream.cc
  PUBLIC sparsefeed_storage
  PRIVATE Boost::headers PkgConfig::xxhash)
