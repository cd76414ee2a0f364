# The task wrapper goes to other nodes, so it is static and needs only libc. Sanitizers cannot link that way.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
add_compile_options(-fno-sanitize=all -ffunction-sections)
# It has no use for the tarball's old glibc, which the compiler's own static libraries do not fit.
if(WATTFLOW_DIST)
  set(CMAKE_C_FLAGS "")
  set(CMAKE_EXE_LINKER_FLAGS "")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c ../meter/machine/*.c)
foreach(part base/arena base/error base/memory base/text base/system/places base/system/perf_event base/system/thread
             base/system/sysfile model/pool/cluster model/energy/measurement meter/bench meter/coverage meter/meter
             meter/monitor meter/sampler meter/track)
  list(APPEND sources ../${part}.c)
endforeach()
add_executable(task_wrapper ${sources})
target_link_libraries(task_wrapper PRIVATE -static -Wl,--gc-sections -s m pthread)
set_target_properties(task_wrapper PROPERTIES OUTPUT_NAME task-${CMAKE_SYSTEM_PROCESSOR} INSTALL_RPATH "")
wattflow_helper(task_wrapper)

set(WATTFLOW_WRAPPERS "" CACHE STRING "More architectures for the task wrapper; each needs ARCH-linux-gnu-gcc")
foreach(architecture ${WATTFLOW_WRAPPERS})
  set(program ${WATTFLOW_HELPER_DIR}/task-${architecture})
  # It is made again whenever this machine's is, and so whenever a header changes.
  add_custom_command(OUTPUT ${program} DEPENDS task_wrapper WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                     COMMAND ${architecture}-linux-gnu-gcc -std=c17 -O2 -D_GNU_SOURCE -I.. -fsigned-char ${sources}
                             -ffunction-sections -static -Wl,--gc-sections -s -lm -lpthread -o ${program})
  add_custom_target(task_wrapper_${architecture} ALL DEPENDS ${program})
  install(PROGRAMS ${program} DESTINATION lib/wattflow)
endforeach()
