cmake_minimum_required(VERSION 3.20)
project(wattflow VERSION 0.1.0 LANGUAGES C)

include(cmake/compiler.cmake)
include(cmake/layers.cmake)
find_package(PkgConfig REQUIRED)

file(GLOB parts CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# `everything` adds the test programs, so that a plain build needs no test library.
add_custom_target(everything)
get_property(programs GLOBAL PROPERTY WATTFLOW_PROGRAMS)
add_dependencies(everything ${programs})
add_subdirectory(packaging)
enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
