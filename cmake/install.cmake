# What is installed beside the targets. docs/install.md lists the components.

# Installs NAME.pc. It finds the rest from its own place, so an installation can be moved.
function(gbp_install_pkg_config name description)
  if(NOT GBP_INSTALL)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "REQUIRES;LIBS;CFLAGS")
  foreach(field IN ITEMS REQUIRES LIBS CFLAGS)
    list(JOIN arg_${field} " " ${field})
  endforeach()
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
    BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" OUTPUT_VARIABLE prefix)
  file(RELATIVE_PATH libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  file(RELATIVE_PATH includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/gbp.pc.in" ${name}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT development)
endfunction()

# Installs a template that names the provider or the daemon by its full path, which is known only
# when installing. The paths leave out DESTDIR, where a package is staged. A third argument names
# a component other than `commands`.
function(gbp_install_with_paths template destination)
  set(component ${ARGN} commands)
  list(GET component 0 component)
  cmake_path(ABSOLUTE_PATH template)
  string(CONFIGURE [=[
    set(GBP_INSTALLED_MODULE [[@gbp_module_dir@/gbp.so]])
    set(GBP_INSTALLED_DAEMON [[@CMAKE_INSTALL_BINDIR@/gbpd]])
    set(gbp_file [[@destination@]])
    get_filename_component(gbp_prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
    foreach(path IN ITEMS GBP_INSTALLED_MODULE GBP_INSTALLED_DAEMON gbp_file)
      cmake_path(ABSOLUTE_PATH ${path} BASE_DIRECTORY "${gbp_prefix}")
    endforeach()
    cmake_path(GET GBP_INSTALLED_DAEMON PARENT_PATH GBP_INSTALLED_DAEMON_FOLDER)
    message(STATUS "Installing: $ENV{DESTDIR}${gbp_file}")
    configure_file([[@template@]] "$ENV{DESTDIR}${gbp_file}" NO_SOURCE_PERMISSIONS @ONLY)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${gbp_file}")]=] code @ONLY)
  install(CODE "${code}" COMPONENT ${component})
endfunction()

if(NOT GBP_INSTALL)
  return()
endif()

include(CMakePackageConfigHelpers)
set(gbp_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/gbp")
install(EXPORT gbp-targets NAMESPACE gbp:: DESTINATION "${gbp_package_dir}" COMPONENT development)
write_basic_package_version_file(gbp-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gbp-config.cmake "${PROJECT_BINARY_DIR}/gbp-config-version.cmake"
  DESTINATION "${gbp_package_dir}" COMPONENT development)

install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DATADIR}/gbp" COMPONENT development
  FILES_MATCHING REGEX "\\.(cpp|cu|hpp|py)$" PATTERN CMakeLists.txt
  PATTERN build EXCLUDE PATTERN CMakeFiles EXCLUDE)

install(FILES LICENSE README.md CHANGELOG.md TYPE DOC COMPONENT documentation)
install(DIRECTORY docs TYPE DOC COMPONENT documentation FILES_MATCHING PATTERN *.md PATTERN *.svg)
