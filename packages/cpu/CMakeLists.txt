# One engine: the addon, or with CMAKE_SYSTEM_PROCESSOR=wasm32 the WebAssembly module. scripts/engines.ts configures it.
cmake_minimum_required(VERSION 3.20)
project(loglik-cpu LANGUAGES CXX)
include(../../cmake/node-addon.cmake)

add_compile_options(-std=c++17 -Wall -Wextra -fvisibility=hidden)
include_directories(kernels build/generated)

# Each of these includes the file of its name under kernels/, and checks its arguments.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS build/generated/*.cc)

# The kernels see vectors and their lanes as the same memory, and fuse multiply-adds only where they say so.
set(kernel_flags -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-exceptions -fno-rtti)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "wasm32")
  add_executable(loglik-cpu addon/wasm.cc ${kernel_sources})
  set_target_properties(loglik-cpu PROPERTIES SUFFIX ".wasm")
  target_compile_definitions(loglik-cpu PRIVATE LOGLIK_ISA=baseline)
  target_compile_options(loglik-cpu PRIVATE ${kernel_flags} -msimd128 -mrelaxed-simd -mbulk-memory -mnontrapping-fptoint -ffreestanding)
  # Strength reduction would turn the constant offsets of loads, which are free, into additions.
  target_compile_options(loglik-cpu PRIVATE "SHELL:-mllvm -disable-lsr")
  target_link_options(loglik-cpu PRIVATE -nostdlib LINKER:--no-entry,--strip-all,--compress-relocations,--export=__stack_pointer)
  target_link_options(loglik-cpu PRIVATE LINKER:--import-memory,--export-memory,--initial-memory=524288,--max-memory=4294967296)
  # With the stack first, overflowing it traps instead of overwriting data.
  target_link_options(loglik-cpu PRIVATE LINKER:--stack-first,-z,stack-size=262144)
  install(TARGETS loglik-cpu DESTINATION .)
  return()
endif()

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl $<$<BOOL:${ZIG}>:-mevex512>)
endif()

if(NOT LOGLIK_INSTRUCTION_SETS)
  set(LOGLIK_INSTRUCTION_SETS ${instruction_sets})
endif()
foreach(name IN LISTS LOGLIK_INSTRUCTION_SETS)
  if(NOT name IN_LIST instruction_sets)
    message(FATAL_ERROR "LOGLIK_INSTRUCTION_SETS has ${name}, and this processor has only ${instruction_sets}.")
  endif()
endforeach()

file(GLOB addon_sources CONFIGURE_DEPENDS addon/*.cc)
list(FILTER addon_sources EXCLUDE REGEX "/wasm\\.cc$")
add_node_addon(loglik-cpu ${addon_sources})
target_compile_definitions(loglik-cpu PRIVATE NODE_ADDON_API_CPP_EXCEPTIONS_ALL)
target_compile_options(loglik-cpu PRIVATE -pthread)
target_link_options(loglik-cpu PRIVATE -pthread $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)

# The linker keeps its first copy of an inline function, so the code that every processor can run comes first.
foreach(name IN LISTS instruction_sets)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${kernel_sources})
  target_compile_definitions(${name} PRIVATE LOGLIK_ISA=${name})
  target_compile_options(${name} PRIVATE -fPIC ${kernel_flags} ${${name}_flags})
  if(name IN_LIST LOGLIK_INSTRUCTION_SETS)
    target_link_libraries(loglik-cpu PRIVATE ${name})
  else()
    # The first set that is built stands in for those that are not.
    list(GET LOGLIK_INSTRUCTION_SETS 0 stand_in)
    target_compile_definitions(loglik-cpu PRIVATE ${name}=${stand_in})
  endif()
endforeach()
