add_executable(many_calls many_calls.c $<TARGET_OBJECTS:wattflow>)
target_link_libraries(many_calls PRIVATE wattflow_service)
target_link_options(many_calls PRIVATE LINKER:--wrap=main)
add_dependencies(everything many_calls)
