# nginx's own build makes the module, as only that knows what a module must match. It writes into
# the folder that it runs in, so it gets one with links to the source.
set(tree "${CMAKE_CURRENT_BINARY_DIR}/tree")
file(MAKE_DIRECTORY "${tree}")
foreach(folder IN ITEMS auto src)
  file(CREATE_LINK "${GBP_NGINX_SOURCE}/${folder}" "${tree}/${folder}" SYMBOLIC)
endforeach()
# A release has the script at its top, and a checkout has it in auto/.
find_file(script configure PATHS "${GBP_NGINX_SOURCE}" "${GBP_NGINX_SOURCE}/auto"
  NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_program(make make NO_CACHE REQUIRED)

cmake_path(GET OPENSSL_SSL_LIBRARY PARENT_PATH openssl_libraries)
add_custom_command(OUTPUT "${tree}/objs/Makefile" DEPENDS config "${GBP_NGINX_SOURCE}/src/core/nginx.h"
  COMMAND sh "${script}" --with-compat --with-http_ssl_module --without-http_gzip_module
    "--add-dynamic-module=${CMAKE_CURRENT_SOURCE_DIR}" "--with-cc-opt=-O2 -I${OPENSSL_INCLUDE_DIR}"
    "--with-ld-opt=-L${openssl_libraries} -Wl,-z,now" > configure.log
  WORKING_DIRECTORY "${tree}" COMMENT "Configuring nginx's build" VERBATIM)

set(module "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nginx/modules/ngx_http_gbp_module.so")
file(GLOB sources *.c *.h ../openssl_provider/async/event_loop.h)
add_custom_command(OUTPUT "${module}" DEPENDS "${tree}/objs/Makefile" ${sources}
  COMMAND "${make}" --silent -f objs/Makefile modules
  COMMAND "${CMAKE_COMMAND}" -E copy objs/ngx_http_gbp_module.so "${module}"
  WORKING_DIRECTORY "${tree}" VERBATIM)
add_custom_target(gbp_nginx_module ALL DEPENDS "${module}")

if(GBP_INSTALL)
  install(FILES "${module}" DESTINATION lib/nginx/modules COMPONENT nginx)
endif()
