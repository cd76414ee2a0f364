# Users' programs link it, so it needs libc alone and is never built with the sanitizers.
add_library(libwattflow SHARED wattflow.c)
target_compile_options(libwattflow PRIVATE -fno-sanitize=all -O2)
target_link_options(libwattflow PRIVATE -fno-sanitize=all)
set_target_properties(libwattflow PROPERTIES OUTPUT_NAME wattflow SOVERSION 0
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set_property(GLOBAL APPEND PROPERTY WATTFLOW_PROGRAMS libwattflow)
configure_file(wattflow.h ${PROJECT_BINARY_DIR}/include/wattflow.h COPYONLY)
configure_file(wattflow.f90 ${PROJECT_BINARY_DIR}/include/wattflow.f90 COPYONLY)
configure_file(wattflow.py ${PROJECT_BINARY_DIR}/lib/wattflow/python/wattflow.py COPYONLY)
install(TARGETS libwattflow DESTINATION lib)
install(FILES wattflow.h wattflow.f90 DESTINATION include)
install(FILES wattflow.py DESTINATION lib/wattflow/python)
