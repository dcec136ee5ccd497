target_sources(sparsefeed PRIVATE
  command_line.cc
  data_commands.cc
  dump.cc
  sample.cc)
target_link_libraries(sparsefeed PRIVATE sparsefeed_offline)
