sparsefeed_test(clusters
  SOURCES batch_test.cc container_test.cc damage_test.cc fixtures.cc layout_test.cc
          mapped_tiles_test.cc passes_test.cc sampling_test.cc slow_disk_test.cc tile_test.cc
  LIBRARIES sparsefeed_clusters PkgConfig::hdf5)
