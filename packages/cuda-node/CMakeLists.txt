# The addon, and a fatbin for each kernel file and architecture. scripts/build.ts configures it.
cmake_minimum_required(VERSION 3.20)
project(loglik-cuda LANGUAGES CXX)
include(../../cmake/node-addon.cmake)

file(GLOB addon_sources CONFIGURE_DEPENDS addon/*.cc)
add_node_addon(loglik-cuda ${addon_sources})
target_include_directories(loglik-cuda SYSTEM PRIVATE ${CUDA_INCLUDES})
target_compile_options(loglik-cuda PRIVATE -std=c++17 -O2 -Wall -fvisibility=hidden)
target_link_options(loglik-cuda PRIVATE -s)
target_link_libraries(loglik-cuda PRIVATE ${CMAKE_DL_LIBS})

# Each of these includes the file of its name under kernels/, and checks its arguments.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS build/generated/*.cu)

foreach(source IN LISTS kernel_sources)
  cmake_path(GET source STEM name)
  set(fatbins)
  foreach(sm IN LISTS ARCHITECTURES)
    set(fatbin ${CMAKE_BINARY_DIR}/${name}.sm_${sm}.fatbin)
    set(code ${CARDS_${sm}})
    list(TRANSFORM code PREPEND -gencode=arch=compute_${sm},code=sm_)
    list(APPEND code -gencode=arch=compute_${sm},code=compute_${sm})
    if(name MATCHES "-warpgroups$")
      # No other architecture, earlier or later, has these instructions.
      if(NOT sm EQUAL 90)
        continue()
      endif()
      set(code -gencode=arch=compute_90a,code=sm_90a)
    endif()
    # CMake's own CUDA language makes fatbins only from version 3.27.
    add_custom_command(
      OUTPUT ${fatbin}
      COMMAND ${NVCC} ${source} -std=c++17 -I${CMAKE_SOURCE_DIR}/kernels -fatbin --compress-mode=size ${code}
              -MD -MF ${fatbin}.d -o ${fatbin}
      DEPENDS ${source}
      DEPFILE ${fatbin}.d
      COMMENT "Compiling ${name} for sm_${sm}"
      VERBATIM)
    if(sm IN_LIST CHOSEN_ARCHITECTURES)
      list(APPEND fatbins ${fatbin})
    else()
      # With a rule still in place, Ninja remembers what it knows of this file.
      add_custom_target(${name}.sm_${sm} DEPENDS ${fatbin})
    endif()
  endforeach()
  add_custom_target(${name} ALL DEPENDS ${fatbins})
  install(FILES ${fatbins} DESTINATION . OPTIONAL)
endforeach()
