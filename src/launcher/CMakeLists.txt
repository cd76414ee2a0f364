# It links libc alone: a child reports its parent's peak memory as its own.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(launcher ${sources})
set_target_properties(launcher PROPERTIES OUTPUT_NAME wattflow-launcher)
wattflow_helper(launcher)
