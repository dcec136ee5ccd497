set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every checkout on a machine share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

# A fused multiply-add rounds differently, and the stream order must not depend on the CPU.
add_compile_options(-ffp-contract=off)

add_link_options(LINKER:-z,relro,-z,now)

if(SPARSEFEED_SANITIZE)
  add_compile_options(-fsanitize=${SPARSEFEED_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${SPARSEFEED_SANITIZE})
endif()

# TSan cannot follow the fences that Asio puts around handlers, and its locks order them anyway.
if(SPARSEFEED_SANITIZE STREQUAL thread)
  add_compile_definitions(BOOST_ASIO_DISABLE_FENCED_BLOCK)
endif()

# Our own code links this; generated code does not.
add_library(sparsefeed_warnings INTERFACE)
target_compile_options(sparsefeed_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  # GCC 12 sees overlapping copies in plain std::string concatenation.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
  $<$<BOOL:${SPARSEFEED_WERROR}>:-Werror>)

# sparsefeed_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) defines sparsefeed_NAME.
function(sparsefeed_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(sparsefeed_${name} STATIC ${ARG_SOURCES})
  target_include_directories(sparsefeed_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sparsefeed_${name} PUBLIC ${ARG_PUBLIC}
                        PRIVATE ${ARG_PRIVATE} sparsefeed_warnings)
endfunction()

# For files of vector intrinsics. GCC would build each constant anew in an integer register, which
# takes time from the vector units. GCC 12.2 also warns about the
# placeholder operands inside its own AVX-512 intrinsics.
function(sparsefeed_vector_kernels)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS
      -mtune-ctrl=^inter_unit_moves_to_vec -Wno-maybe-uninitialized -Wno-uninitialized)
  endif()
endfunction()

# For a file whose inner loop is hundreds of vector instructions without a branch. On x86, GCC
# leaves their order to the CPU, which looks less far ahead than that.
function(sparsefeed_long_vector_loop)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -fschedule-insns -fsched-pressure)
  endif()
endfunction()

# For a target whose inner loops build small structs. GCC would clear them with `rep stos`, which
# takes some thirty cycles to start, and copy them in vectors, which stalls on the stores before.
function(sparsefeed_small_structs target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize
      -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign)
  endif()
endfunction()
