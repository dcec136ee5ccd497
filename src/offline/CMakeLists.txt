find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

# The offline commands.
sparsefeed_library(offline
  SOURCES
    backup.cc
    cache_commands.cc
    calibration.cc
    checkpoint.cc
    export/export.cc
    export/game_split.cc
    export/job.cc
    export/mixer.cc
    export/parts.cc
    export/plan.cc
    export/resolved.cc
    export/shuffler.cc
    export/source_reader.cc
    dump.cc
    findings.cc
    inputs.cc
    inspect.cc
    output_file.cc
    paths.cc
    run_folder.cc
    run_mark.cc
    run_options.cc
    run_report.cc
    scan.cc
    standard_input.cc
    summaries.cc
    terminal.cc
    validate.cc
    workers.cc
  PUBLIC sparsefeed_config sparsefeed_formats nlohmann_json::nlohmann_json
  PRIVATE sparsefeed_clusters sparsefeed_positions Boost::headers PkgConfig::xxhash)
set_source_files_properties(run_mark.cc run_report.cc PROPERTIES
  COMPILE_DEFINITIONS SPARSEFEED_VERSION="${PROJECT_VERSION}")
