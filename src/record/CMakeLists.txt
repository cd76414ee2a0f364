pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
find_package(Threads REQUIRED)
wattflow_layer(record wattflow_model PkgConfig::SQLITE Threads::Threads)
