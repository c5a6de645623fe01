# Run by cpack: refuses to package a provider that the system's OpenSSL would not find or not load.

execute_process(COMMAND /usr/bin/openssl version -v -m OUTPUT_VARIABLE system)
if(NOT system MATCHES "^OpenSSL ([0-9]+)\\..*MODULESDIR: \"([^\"]+)\"")
  message(FATAL_ERROR "Packaging the provider needs /usr/bin/openssl: install openssl.")
elseif(NOT CMAKE_MATCH_1 STREQUAL CPACK_GBP_OPENSSL_MAJOR)
  message(FATAL_ERROR "This build is for OpenSSL ${CPACK_GBP_OPENSSL_MAJOR}, and the system has "
    "OpenSSL ${CMAKE_MATCH_1}.")
elseif(NOT CMAKE_MATCH_2 STREQUAL CPACK_GBP_MODULE_DIR)
  message(FATAL_ERROR "The system's OpenSSL looks in ${CMAKE_MATCH_2}, and this build would put the "
    "provider in ${CPACK_GBP_MODULE_DIR}: configure it with another CMAKE_INSTALL_LIBDIR.")
endif()
