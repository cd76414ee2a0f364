# Stand-ins for NVIDIA's libraries. Tests put this folder in LD_LIBRARY_PATH.
foreach(name nvidia-ml cuda)
  add_library(standin_${name} SHARED ${name}.c)
  set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1)
  target_compile_options(standin_${name} PRIVATE -Wno-missing-prototypes)
  add_dependencies(everything standin_${name})
endforeach()

# This one is preloaded into the commands under test too, so it cannot have the sanitizers.
add_library(standin_perf_events MODULE perf-events.c)
set_target_properties(standin_perf_events PROPERTIES OUTPUT_NAME perf-events)
target_compile_options(standin_perf_events PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(standin_perf_events PRIVATE -fno-sanitize=all)
add_dependencies(everything standin_perf_events)
