# A Node-API addon that needs no C++ library of the machine that runs it.
# NODE_API_INCLUDES holds the folders of node-addon-api and node-api-headers.
function(add_node_addon name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".node")
  target_include_directories(${name} SYSTEM PRIVATE ${NODE_API_INCLUDES})
  target_compile_definitions(${name} PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
  if(APPLE)
    target_link_options(${name} PRIVATE "SHELL:-undefined dynamic_lookup")
  else()
    target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL,--gc-sections,-z,noexecstack)
    # A sanitizer has to see the C++ library's threads and allocations.
    if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
      target_link_options(${name} PRIVATE -static-libstdc++)
    endif()
  endif()
  install(TARGETS ${name} DESTINATION . OPTIONAL)
endfunction()
