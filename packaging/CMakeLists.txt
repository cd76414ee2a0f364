# An installation can be moved: the program finds its helpers from its own place, in ../lib/wattflow.
install(TARGETS wattflow DESTINATION bin)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME wattflow)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _wattflow)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/wattflow USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES ../README.md ../CONTRIBUTING.md ../LICENSE DESTINATION share/doc/wattflow)
# The task wrapper is linked with glibc.
install(FILES /usr/share/doc/libc6/copyright /usr/share/common-licenses/LGPL-2.1
        DESTINATION share/doc/wattflow/licences/glibc OPTIONAL)

install(CODE "set(program \"$<TARGET_FILE:wattflow>\")\nset(is_foreign ${CMAKE_CROSSCOMPILING})")
install(SCRIPT generated.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "wattflow's maintainers <wattflow@localhost>" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runs scientific workflows for less energy")
set(CPACK_PACKAGE_DESCRIPTION "It reads the workflow that you already have, places its tasks, switches idle
nodes off and on again in time, and shows where every joule went.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# What only a module needs is not required, so the lists are not left to dpkg-shlibdeps. A check compares them with it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libcsv3, libexpat1, libjson-c5, libsqlite3-0, libyaml-0-2, zlib1g")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libsnmp40, libdw1, libelf1, liblapacke, libmicrohttpd12")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ipmitool, montage, python3")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/shlibs ${CMAKE_CURRENT_SOURCE_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/layout.cmake)
set(CPACK_STRIP_FILES ON)
include(CPack)
