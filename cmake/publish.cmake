# The libraries that users link with.

# Makes a library gbp::NAME, here and in the installed package. HEADERS are its include folders, and
# COMPONENT is that of the part which a program needs in order to run.
function(gbp_publish target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;COMPONENT" HEADERS)
  add_library(gbp::${arg_NAME} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${arg_NAME})
  foreach(folder IN LISTS arg_HEADERS)
    target_include_directories(${target} INTERFACE
      "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${folder}>")
  endforeach()
  if(GBP_INSTALL)
    list(TRANSFORM arg_HEADERS APPEND /)
    install(DIRECTORY ${arg_HEADERS} TYPE INCLUDE COMPONENT development
      FILES_MATCHING PATTERN *.hpp PATTERN *.cuh)
    install(TARGETS ${target} EXPORT gbp-targets
      LIBRARY COMPONENT ${arg_COMPONENT} NAMELINK_COMPONENT development
      INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  endif()
endfunction()

# A back end shares the kernels' records with code in the headers, and any release may change those.
# So each has libraries of its own name, and a program keeps the ones it was linked with.
set(gbp_soversion ${PROJECT_VERSION})

# Makes libgbp_NAME, as gbp::NAME, from a back end's compiled code. It exports only its entry points.
function(gbp_publish_backend name hardware)
  add_library(gbp_${name} SHARED ${ARGN})
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  if(NOT EXISTS "${exports}")
    set(exports "${PROJECT_SOURCE_DIR}/cmake/backend_exports.map")
  endif()
  set(description "gbp's back end for ${hardware}")
  set_target_properties(gbp_${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${gbp_soversion}
    LINK_DEPENDS "${exports}" GBP_DESCRIPTION "${description}")
  target_link_options(gbp_${name} PRIVATE "LINKER:--version-script=${exports}")
  target_link_libraries(gbp_${name} PUBLIC gbp)
  target_include_directories(gbp_${name} PRIVATE include)
  gbp_publish(gbp_${name} NAME ${name} COMPONENT ${name} HEADERS include)
  gbp_install_pkg_config(gbp-${name} "${description}"
    REQUIRES gbp = ${PROJECT_VERSION} LIBS [[-L${libdir}]] -lgbp_${name})
endfunction()
