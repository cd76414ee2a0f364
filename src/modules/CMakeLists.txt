# Each module wraps one heavy library. Without that library, wattflow is built without the module and says so on use.
function(wattflow_module name package)
  pkg_check_modules(MODULE_${name} IMPORTED_TARGET ${package})
  if(MODULE_${name}_FOUND)
    add_library(module_${name} MODULE ${name}.c)
    target_link_libraries(module_${name} PRIVATE PkgConfig::MODULE_${name})
    set_target_properties(module_${name} PROPERTIES OUTPUT_NAME ${name})
    wattflow_helper(module_${name})
  endif()
endfunction()

wattflow_module(http libcurl)
wattflow_module(snmp netsnmp)
