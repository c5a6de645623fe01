# Has `cpack` make a Debian package of each component.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
if(NOT CPACK_PACKAGE_CONTACT)
  set(CPACK_PACKAGE_CONTACT "The gbp project")
endif()
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_STRIP_FILES ON)
# Otherwise the staging folder would be the prefix, and get into the samples.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/package_layout.cmake"
  "${CMAKE_CURRENT_LIST_DIR}/package_permissions.cmake")
if(gbp_is_for_this_machine)
  list(APPEND CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/warn_of_local_build.cmake")
endif()
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_COMPONENTS_ALL "")

# Packages a component. The keywords are Debian's fields.
function(gbp_package component package)
  set(fields ARCHITECTURE CONTROL_EXTRA DEPENDS SECTION SUGGESTS)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" DESCRIPTION "${fields}")
  string(TOUPPER CPACK_DEBIAN_${component} stem)
  set(${stem}_PACKAGE_NAME ${package} PARENT_SCOPE)
  set(${stem}_DESCRIPTION "${arg_DESCRIPTION}" PARENT_SCOPE)
  foreach(field IN LISTS fields)
    if(arg_${field})
      list(JOIN arg_${field} ", " value)
      if(field STREQUAL CONTROL_EXTRA)  # files, and not a field of Debian's
        set(value "${arg_${field}}")
      endif()
      set(${stem}_PACKAGE_${field} "${value}" PARENT_SCOPE)
    endif()
  endforeach()
  set(CPACK_COMPONENTS_ALL ${CPACK_COMPONENTS_ALL} ${component} PARENT_SCOPE)
  install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/${package}" RENAME copyright
    COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()

# One for each library, so that only those who want HIP get ROCm.
foreach(backend IN ITEMS cuda hip multibuffer openssl)
  if(TARGET gbp_${backend})
    set(package libgbp-${backend}${gbp_soversion})
    set(shlibs "${PROJECT_BINARY_DIR}/debian/${package}/shlibs")
    file(WRITE "${shlibs}" "libgbp_${backend} ${gbp_soversion} ${package} (>= ${PROJECT_VERSION})\n")
    get_target_property(description gbp_${backend} GBP_DESCRIPTION)
    gbp_package(${backend} ${package} SECTION libs CONTROL_EXTRA "${shlibs}"
      DESCRIPTION "${description}.")
    set(gbp_${backend}_package "${package} (= ${PROJECT_VERSION})")
  endif()
endforeach()

gbp_package(development libgbp-dev SECTION libdevel SUGGESTS gbp-doc libasio-dev
  DEPENDS "libboost-dev (>= 1.74)" ${gbp_cuda_package} ${gbp_hip_package} ${gbp_multibuffer_package}
    ${gbp_openssl_package}
  DESCRIPTION "The C++ headers, the CMake and pkg-config files, and the examples.")
gbp_package(documentation gbp-doc SECTION doc ARCHITECTURE all DESCRIPTION "The manual.")
if(GBP_PROVIDER)
  set(scripts "${CMAKE_CURRENT_LIST_DIR}/debian")
  gbp_package(commands gbp-provider SECTION utils DEPENDS passwd
    CONTROL_EXTRA "${scripts}/provider/postinst" "${scripts}/provider/prerm"
    SUGGESTS gbp-doc ${gbp_hip_package}
    DESCRIPTION "The OpenSSL provider, and the commands gbp and gbpd. It activates nothing.")
  set(CPACK_GBP_MODULE_DIR "${CPACK_INSTALL_PREFIX}/${gbp_module_dir}")
  string(REGEX MATCH "^[0-9]+" CPACK_GBP_OPENSSL_MAJOR "${OPENSSL_VERSION}")
  set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_LIST_DIR}/check_system_openssl.cmake")
endif()
if(TARGET gbp-gateway)
  gbp_package(remote gbp-remote SECTION net CONTROL_EXTRA "${scripts}/remote/postinst"
    DEPENDS "gbp-provider (= ${PROJECT_VERSION})"
    DESCRIPTION "gbp-gateway, and what gbpd needs for --upstream. It activates nothing.")
endif()
if(TARGET gbp_nginx_module)
  # A module loads only into the version of nginx that it was built for.
  file(STRINGS "${GBP_NGINX_SOURCE}/src/core/nginx.h" version REGEX "^#define NGINX_VERSION")
  string(REGEX MATCH "[0-9.]+" version "${version}")
  gbp_package(nginx libnginx-mod-http-gbp SECTION httpd
    DEPENDS "gbp-provider (>= ${PROJECT_VERSION})" "nginx (>= ${version})" "nginx (<< ${version}.0)"
    DESCRIPTION "The module that lets nginx pause its TLS handshakes. It activates nothing.")
endif()

include(CPack)
