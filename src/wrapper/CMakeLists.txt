# The task wrapper goes to other nodes, so it is static and needs only libc. Sanitizers cannot link that way.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
add_compile_options(-fno-sanitize=all -ffunction-sections)

file(GLOB sources CONFIGURE_DEPENDS *.c ../meter/machine/*.c)
foreach(part base/arena base/error base/memory base/places base/punctual base/sysfile base/text model/cluster
             model/measurement meter/bench meter/coverage meter/meter meter/monitor meter/sampler meter/track)
  list(APPEND sources ../${part}.c)
endforeach()
add_executable(task_wrapper ${sources})
target_link_libraries(task_wrapper PRIVATE -static -Wl,--gc-sections -s m pthread)
set_target_properties(task_wrapper PROPERTIES OUTPUT_NAME task-${CMAKE_SYSTEM_PROCESSOR})
wattflow_helper(task_wrapper)
