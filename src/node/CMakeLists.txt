# Runs the steps of one DAGMan node as a single task.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(node_runner ${sources})
target_link_libraries(node_runner PRIVATE wattflow_format)
set_target_properties(node_runner PROPERTIES OUTPUT_NAME wattflow-node)
wattflow_helper(node_runner)
