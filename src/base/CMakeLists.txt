pkg_check_modules(BASE_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL json-c yaml-0.1 zlib)
wattflow_layer(base PkgConfig::BASE_LIBRARIES csv m)
