# It is loaded into users' programs, so it links libc alone and is never built with the sanitizers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(runtime MODULE ${sources})
target_compile_options(runtime PRIVATE -fno-sanitize=all -O2 -foptimize-sibling-calls -fomit-frame-pointer
                                       -fvisibility=hidden -falign-functions=64)
target_link_options(runtime PRIVATE -fno-sanitize=all -Wl,-z,now -Wl,-z,nodelete)
target_link_libraries(runtime PRIVATE ${CMAKE_DL_LIBS} pthread)
set_target_properties(runtime PROPERTIES OUTPUT_NAME wattflow-runtime)
wattflow_helper(runtime)
