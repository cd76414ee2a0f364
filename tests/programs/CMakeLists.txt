# Tests, benchmarks and the example build these themselves, each with several compilers or flags. This target is never
# built: it tells the linter how to read them.
file(GLOB sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/bench/programs/*.c)
add_library(profiled_programs OBJECT ${sources})
target_sources(profiled_programs PRIVATE ${PROJECT_SOURCE_DIR}/examples/heat/heat.c)
pkg_check_modules(MPI IMPORTED_TARGET mpi-c)
if(MPI_FOUND)
  target_sources(profiled_programs PRIVATE ${PROJECT_SOURCE_DIR}/examples/solver/cg.c)
  target_include_directories(profiled_programs PRIVATE ${PROJECT_SOURCE_DIR}/src/libwattflow)
  target_link_libraries(profiled_programs PRIVATE PkgConfig::MPI)
endif()
