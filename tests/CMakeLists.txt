pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  return()
endif()

get_property(layers GLOBAL PROPERTY WATTFLOW_LAYERS)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${layers} PkgConfig::CMOCKA)
  add_dependencies(everything ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Stand-ins and fuzzers bring their own build rules.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# Debian's own Python is the one that sees Debian's packages. Most of these tests wait, so six run at once.
find_program(WATTFLOW_PYTHON python3 HINTS /usr/bin)
# A stall can upset a daemon, so a test must fail twice. Each second try is listed.
add_test(NAME command_line
         COMMAND ${WATTFLOW_PYTHON} -B -m pytest -q -n 6 --dist loadgroup --reruns 1 -rsfR tests/cli
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(command_line PROPERTIES ENVIRONMENT "WATTFLOW=${PROJECT_BINARY_DIR}/wattflow" TIMEOUT 900)
