add_library(nnue_common OBJECT environment.cc from_fens.cc generations.cc launcher.cc loader.cc)
target_include_directories(nnue_common PRIVATE ../cpp/src)
target_compile_definitions(nnue_common PRIVATE SPARSEFEED_VERSION="${PROJECT_VERSION}")
target_link_libraries(nnue_common PUBLIC sparsefeed_client_objects sparsefeed_features sparsefeed_warnings)

foreach(year 2025 2026)
  add_library(nnue_${year} MODULE exports.cc installation.cc)
  target_compile_definitions(nnue_${year} PRIVATE SPARSEFEED_YEAR=${year})
  target_link_libraries(nnue_${year} PRIVATE nnue_common sparsefeed_client_objects ${CMAKE_DL_LIBS})
  # Another copy of protobuf or gRPC is likely to be in the process, and must see nothing of ours.
  target_link_options(nnue_${year} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined LINKER:-z,nodelete)
  set_target_properties(nnue_${year} PROPERTIES
    OUTPUT_NAME training_data_loader
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nnue-${year}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  install(TARGETS nnue_${year} DESTINATION lib/sparsefeed/nnue-${year})
endforeach()

# Packages leave it empty: on another machine, anyone's program might be at that path.
set(SPARSEFEED_BUILT_PROGRAM ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sparsefeed CACHE STRING
  "The daemon that a drop-in library starts if it has been copied elsewhere")
set_source_files_properties(installation.cc PROPERTIES
  COMPILE_DEFINITIONS SPARSEFEED_BUILT_PROGRAM="${SPARSEFEED_BUILT_PROGRAM}")
