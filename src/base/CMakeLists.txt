pkg_check_modules(BASE_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL json-c yaml-0.1 zlib)
find_package(Threads REQUIRED)
wattflow_layer(base PkgConfig::BASE_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} csv m)
