target_sources(sparsefeed PRIVATE
  command_line.cc
  dump.cc
  sample.cc)
