find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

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
    binpack/dialect_decoder.cc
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
    records/monty.cc
    records/records.cc
    records/viri.cc
    side_files.cc
    text/bullet_text.cc
    text/epd.cc
    text/evaluation.cc
    text/game_scores.cc
    text/lichess_eval.cc
    text/lines.cc
    text/pgn.cc
    text/pgn_game.cc
    text/pgn_tags.cc
    text/plain.cc
    text/table.cc
    text/table_cells.cc
    text/table_layout.cc
    text/text_block.cc
    text/typography.cc
  PUBLIC sparsefeed_filter sparsefeed_storage
  PRIVATE Boost::headers nlohmann_json::nlohmann_json PkgConfig::xxhash)

sparsefeed_small_structs(sparsefeed_formats)
sparsefeed_vector_kernels(binpack/kernel_avx2.cc binpack/kernel_avx512.cc)
sparsefeed_long_vector_loop(binpack/kernel_avx2.cc binpack/kernel_avx512.cc)
