include(CMakePackageConfigHelpers)

# Installs a library and its header folders, and makes it gbp::NAME here and in the package.
function(gbp_publish target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" NAME HEADERS)
  add_library(gbp::${arg_NAME} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${arg_NAME})
  foreach(folder IN LISTS arg_HEADERS)
    target_include_directories(${target} INTERFACE
      "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${folder}>")
    install(DIRECTORY "${folder}/" TYPE INCLUDE)
  endforeach()
  install(TARGETS ${target} EXPORT gbp-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endfunction()

# Makes libgbp_NAME, as gbp::NAME, from a back end's compiled code. It exports only its entry points.
function(gbp_publish_backend name)
  add_library(gbp_${name} SHARED ${ARGN})
  set(exports "${PROJECT_SOURCE_DIR}/cmake/backend_exports.map")
  set_target_properties(gbp_${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS "${exports}")
  target_link_options(gbp_${name} PRIVATE "LINKER:--version-script=${exports}")
  target_link_libraries(gbp_${name} PUBLIC gbp)
  target_include_directories(gbp_${name} PRIVATE include)
  gbp_publish(gbp_${name} NAME ${name} HEADERS include)
endfunction()

set(gbp_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/gbp")
install(EXPORT gbp-targets NAMESPACE gbp:: DESTINATION "${gbp_package_dir}")
write_basic_package_version_file(gbp-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gbp-config.cmake "${PROJECT_BINARY_DIR}/gbp-config-version.cmake"
  DESTINATION "${gbp_package_dir}")
install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DATADIR}/gbp")
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
