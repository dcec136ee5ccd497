find_package(PkgConfig REQUIRED)
pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET GLOBAL hdf5>=1.10.7)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET GLOBAL liblzf)

# Each folder uses only those before it: arrays, hdf5, layouts, operations, streams.
sparsefeed_library(clusters
  SOURCES
    arrays/csr.cc
    arrays/flatten.cc
    arrays/join.cc
    arrays/loop_kernels.cc
    arrays/nodes.cc
    arrays/numbers.cc
    arrays/pick.cc
    hdf5/dataset.cc
    hdf5/file_driver.cc
    hdf5/group.cc
    hdf5/lazy_array.cc
    hdf5/library.cc
    hdf5/lzf_filter.cc
    hdf5/open_file.cc
    hdf5/yielding_reader.cc
    layouts/csr_layout.cc
    layouts/describe.cc
    layouts/faults.cc
    layouts/foreign.cc
    layouts/lazy_csr.cc
    layouts/lazy_nag.cc
    layouts/load_options.cc
    layouts/nag_layout.cc
    layouts/tuples.cc
    layouts/writer.cc
    operations/batch.cc
    operations/container.cc
    operations/edges.cc
    operations/extract.cc
    operations/instances.cc
    operations/mapped_tiles.cc
    operations/pieces.cc
    operations/pool.cc
    operations/preload.cc
    operations/resolve.cc
    operations/sampling.cc
    operations/segments.cc
    operations/selection.cc
    operations/synthetic.cc
    operations/tile.cc
  PUBLIC sparsefeed_storage
  PRIVATE PkgConfig::hdf5 PkgConfig::lzf)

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
