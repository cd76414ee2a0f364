pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
wattflow_layer(record wattflow_model PkgConfig::SQLITE)
