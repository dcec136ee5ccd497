sparsefeed_library(expression
  SOURCES arithmetic.cc checks_avx2.cc columns.cc compiler.cc evaluator.cc expression.cc
          program_builder.cc ranges.cc source_text.cc syntax.cc tokens.cc
  PUBLIC sparsefeed_chess)
sparsefeed_vector_kernels(checks_avx2.cc)

# Neither changes a result. They let loops over real numbers become vector code.
set_source_files_properties(evaluator.cc PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
