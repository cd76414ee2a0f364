# An installation can be moved: the program finds its helpers from its own place, in ../lib/wattflow.
install(TARGETS wattflow DESTINATION bin)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME wattflow)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _wattflow)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/wattflow USE_SOURCE_PERMISSIONS)
install(FILES ../README.md ../CONTRIBUTING.md ../LICENSE DESTINATION share/doc/wattflow)

if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "execute_process(COMMAND \"${CMAKE_CURRENT_SOURCE_DIR}/man-pages\" \"$<TARGET_FILE:wattflow>\"
                \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/man/man1\" COMMAND_ERROR_IS_FATAL ANY)")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "wattflow's maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runs scientific workflows for less energy")
set(CPACK_PACKAGE_DESCRIPTION "It places tasks, switches nodes off and on, and shows where every joule went.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# What only a module needs is not required, so the list is not left to dpkg-shlibdeps.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libcsv3, libexpat1, libjson-c5, libsqlite3-0, libyaml-0-2, zlib1g")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libsnmp40, libdw1, liblapacke, libmicrohttpd12")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ipmitool, montage")
set(CPACK_STRIP_FILES ON)
include(CPack)

# The unit names the program where this installation puts it.
install(CODE "file(READ \"${CMAKE_CURRENT_SOURCE_DIR}/wattflow-serve.service\" unit)
  string(REPLACE /usr/local \"\${CMAKE_INSTALL_PREFIX}\" unit \"\${unit}\")
  file(WRITE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/wattflow-serve.service\" \"\${unit}\")")
