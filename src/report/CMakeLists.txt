wattflow_layer(report wattflow_record csv)

# The page's files are compiled in. Its charts are drawn with these modules of D3, each after those it needs.
find_path(D3_FOLDER d3-scale/dist/d3-scale.min.js PATHS /usr/share/nodejs /usr/lib/node_modules NO_DEFAULT_PATH
          REQUIRED DOC "The folder that holds D3's modules (in Debian: node-d3-axis, -scale, -selection and -shape)")
foreach(module array collection color format interpolate time time-format scale path shape selection axis)
  list(APPEND library ${D3_FOLDER}/d3-${module}/dist/d3-${module}.min.js)
  install(FILES ${D3_FOLDER}/d3-${module}/LICENSE /usr/share/doc/node-d3-${module}/copyright
          DESTINATION share/doc/wattflow/licences/d3-${module} OPTIONAL)
endforeach()

# The scripts share one scope. The sections follow the rest, in the order of their names, and main.js is last.
set(web ${CMAKE_CURRENT_SOURCE_DIR}/page/web)
file(GLOB helpers CONFIGURE_DEPENDS ${web}/helpers/*.js)
file(GLOB sections CONFIGURE_DEPENDS ${web}/sections/*.js)

function(join_scripts name)
  add_custom_command(OUTPUT ${name} COMMAND awk "{ print }" ${ARGN} > ${name} DEPENDS ${ARGN} VERBATIM)
endfunction()
join_scripts(library.js ${library})
join_scripts(script.js ${helpers} ${sections} ${web}/main.js)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/library.js ${CMAKE_CURRENT_BINARY_DIR}/script.js ${web}/page.html ${web}/page.css)
set_source_files_properties(page/page.c PROPERTIES OBJECT_DEPENDS "${embedded}"
                            INCLUDE_DIRECTORIES "${web};${CMAKE_CURRENT_BINARY_DIR}")
