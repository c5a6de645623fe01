# All but the choice of a back end, so that tests can run the daemon on fake cards.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX server_backend)
add_library(gbpd_core STATIC ${sources})
target_include_directories(gbpd_core PUBLIC .)
target_link_libraries(gbpd_core PUBLIC gbp_registry)

add_executable(gbpd main.cpp service/server_backend.cpp)
target_compile_definitions(gbpd PRIVATE GBP_LIBRARIES_FROM_PROGRAM="${gbp_libraries_from_program}")
target_link_libraries(gbpd PRIVATE gbpd_core gbp_built_backends CLI11::CLI11)
if(GBP_MULTIBUFFER)
  # crypto_mb's `_ssl` functions call these four of libcrypto's. gbp uses none of those functions,
  # but they share object files with others. Defining the four keeps libcrypto out of the daemon.
  set(unused BN_bin2bn BN_bn2lebinpad BN_num_bits ECDSA_SIG_get0)
  list(TRANSFORM unused REPLACE .+ "LINKER:--defsym=\\0=0")
  target_link_options(gbpd PRIVATE LINKER:--as-needed ${unused})
endif()
if(GBP_INSTALL)
  install(TARGETS gbpd COMPONENT commands)
  install(FILES gbpd.8 DESTINATION "${CMAKE_INSTALL_MANDIR}/man8" COMPONENT commands)
endif()
