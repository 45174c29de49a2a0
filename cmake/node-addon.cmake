# A Node-API addon that needs no C++ library of the machine that runs it.
# NODE_API_INCLUDES holds the folders of node-addon-api and node-api-headers.
function(add_node_addon name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".node")
  target_include_directories(${name} SYSTEM PRIVATE ${NODE_API_INCLUDES})
  target_compile_definitions(${name} PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
  if(APPLE)
    target_link_options(${name} PRIVATE "SHELL:-undefined dynamic_lookup")
  elseif(WIN32)
    list(GET NODE_API_INCLUDES 1 headers)
    set(imports ${CMAKE_BINARY_DIR}/node.lib)
    execute_process(COMMAND ${ZIG} dlltool -m i386:x86-64 -d ${headers}/../def/node_api.def -l ${imports}
                    COMMAND_ERROR_IS_FATAL ANY)
    target_link_libraries(${name} PRIVATE ${imports})
  elseif(NOT ZIG)
    target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL,--gc-sections,-z,noexecstack)
    # A sanitizer has to see the C++ library's threads and allocations.
    if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
      target_link_options(${name} PRIVATE -static-libstdc++)
    endif()
  endif()
  install(TARGETS ${name} DESTINATION . OPTIONAL)
endfunction()
