pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET GLOBAL expat)
wattflow_layer(format wattflow_model PkgConfig::EXPAT)
