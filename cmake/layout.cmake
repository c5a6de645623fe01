# Where things go, in an installation and in the build tree. The two are laid out alike, so that a
# program finds the provider in both.

if(GBP_INSTALL)
  # Debian keeps OpenSSL's modules under lib/ARCH, which GNUInstallDirs chooses only for /usr. With
  # that folder under every prefix, one build can be both installed and packaged.
  if(PROJECT_IS_TOP_LEVEL AND CMAKE_LIBRARY_ARCHITECTURE AND EXISTS /etc/debian_version
      AND NOT DEFINED CMAKE_INSTALL_LIBDIR)
    set(CMAKE_INSTALL_LIBDIR "lib/${CMAKE_LIBRARY_ARCHITECTURE}" CACHE PATH "Libraries")
  endif()
  include(GNUInstallDirs)
  set(gbp_module_dir "${CMAKE_INSTALL_LIBDIR}/ossl-modules")
  file(RELATIVE_PATH gbp_libraries_from_program
    "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
else()  # GNUInstallDirs would fill a parent's cache
  set(gbp_libraries_from_program ../lib)
endif()
set(gbp_module_from_program "${gbp_libraries_from_program}/ossl-modules")

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
cmake_path(SET CMAKE_LIBRARY_OUTPUT_DIRECTORY NORMALIZE
  "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${gbp_libraries_from_program}")
