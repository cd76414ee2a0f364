# Stand-ins for NVIDIA's libraries. Tests put this folder in LD_LIBRARY_PATH.
foreach(name nvidia-ml cuda)
  add_library(standin_${name} SHARED ${name}.c)
  set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1)
  target_compile_options(standin_${name} PRIVATE -Wno-missing-prototypes)
  add_dependencies(everything standin_${name})
endforeach()
