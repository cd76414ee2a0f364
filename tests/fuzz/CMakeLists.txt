# With WATTFLOW_FUZZ these are libFuzzer programs. In any other build, replay.c makes each a short, seeded test.
add_library(fuzz_harness STATIC harness.c harness_workflow.c $<$<NOT:$<BOOL:${WATTFLOW_FUZZ}>>:replay.c>)
target_link_libraries(fuzz_harness PUBLIC wattflow_format wattflow_meter wattflow_record)
target_link_options(fuzz_harness PUBLIC $<$<BOOL:${WATTFLOW_FUZZ}>:-fsanitize=fuzzer>)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE "fuzz_" "" family ${name})
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${family}/*)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_harness)
  add_dependencies(everything ${name})
  add_test(NAME ${name} COMMAND ${name} ${seeds})
endforeach()

# This one stands in for every tool and for the network.
target_link_libraries(fuzz_batch PRIVATE wattflow_engine wattflow_switch)
foreach(function child_run errand_start errand_finish pin_journal_open slurm_knock slurm_read_news geteuid getrandom inotify_init1 usleep)
  target_link_options(fuzz_batch PRIVATE LINKER:--wrap=${function})
endforeach()

target_link_libraries(fuzz_stored PRIVATE wattflow_service)

# See stand_ins.h. The runtime's reader of /proc is built in, since the runtime is a module.
target_sources(fuzz_devices PRIVATE stand_ins.c kernel.c ${PROJECT_SOURCE_DIR}/src/runtime/mappings.c)
target_link_libraries(fuzz_devices PRIVATE wattflow_service)
foreach(function access child_run fopen64 module_load open64 port_open secret_read syscall sysfile_find)
  target_link_options(fuzz_devices PRIVATE -Wl,--wrap=${function})
endforeach()
