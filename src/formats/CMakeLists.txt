sparsefeed_library(formats
  SOURCES
    block.cc
    detection.cc
    format.cc
    entry_sink.cc
    interpretation.cc
    kernels.cc
    label_check.cc
    needs.cc
    units.cc
    writer.cc
    binpack/chunk_finder.cc
    binpack/kernel_avx2.cc
    binpack/kernel_avx512.cc
    binpack/kernels.cc
    binpack/reader.cc
    binpack/stem.cc
    binpack/writer.cc
    records/bin.cc
    records/bullet.cc
    records/bullet_record.cc
    records/marlin.cc
    records/records.cc
    records/viri.cc
    text/bullet_text.cc
    text/epd.cc
    text/evaluation.cc
    text/lines.cc
    text/pgn.cc
    text/pgn_game.cc
    text/plain.cc
    text/text_block.cc
  PUBLIC sparsefeed_filter sparsefeed_storage
  PRIVATE PkgConfig::xxhash)

sparsefeed_small_structs(sparsefeed_formats)
sparsefeed_vector_kernels(binpack/kernel_avx2.cc binpack/kernel_avx512.cc)
