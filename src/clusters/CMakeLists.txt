find_package(PkgConfig REQUIRED)
pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET GLOBAL hdf5>=1.10.7)

sparsefeed_library(clusters
  SOURCES batch.cc container.cc csr.cc describe.cc faults.cc flatten.cc loop_kernels.cc
          mapped_tiles.cc pool.cc sampling.cc synthetic.cc tile.cc writer.cc
          internal/csr_layout.cc internal/csr_source.cc internal/dataset.cc internal/edges.cc
          internal/extract.cc internal/group.cc internal/instances.cc internal/join.cc
          internal/library.cc internal/nag_layout.cc internal/nag_source.cc internal/nodes.cc
          internal/numbers.cc internal/open_file.cc internal/pick.cc internal/preload.cc
          internal/resolve.cc internal/selection.cc internal/source.cc internal/tuples.cc
  PUBLIC sparsefeed_storage
  PRIVATE PkgConfig::hdf5)

sparsefeed_library(cluster_stream
  SOURCES
    streams/epochs.cc
    streams/files.cc
    streams/loads.cc
    streams/minibatch_order.cc
    streams/minibatch_stream.cc
    streams/tile_file.cc
    streams/tile_order.cc
    streams/tile_stream.cc
  PUBLIC sparsefeed_clusters sparsefeed_stream)
