# The build folder has the layout of an installation: bin/wattflow, and its helpers in lib/wattflow.
set(WATTFLOW_HELPER_DIR ${PROJECT_BINARY_DIR}/lib/wattflow)

# wattflow_layer(NAME LIBRARY...) makes the library wattflow_NAME from every source below this folder.
function(wattflow_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(wattflow_${name} STATIC ${sources})
  target_link_libraries(wattflow_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY WATTFLOW_LAYERS wattflow_${name})
endfunction()

# wattflow_helper(TARGET) puts a helper program or a module where wattflow looks for it.
function(wattflow_helper target)
  set_target_properties(${target} PROPERTIES PREFIX "" RUNTIME_OUTPUT_DIRECTORY ${WATTFLOW_HELPER_DIR}
                                             LIBRARY_OUTPUT_DIRECTORY ${WATTFLOW_HELPER_DIR})
  set_property(GLOBAL APPEND PROPERTY WATTFLOW_PROGRAMS ${target})
  install(TARGETS ${target} DESTINATION lib/wattflow)
endfunction()
