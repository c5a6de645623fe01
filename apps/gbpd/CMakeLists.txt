# All but the devices, so that tests can run it on fake ones.
add_library(gbpd_core STATIC
  client/command_processor.cpp client/credentials.cpp client/session.cpp
  net/listeners.cpp net/acceptor.cpp
  service/metrics.cpp)
target_include_directories(gbpd_core PUBLIC .)
target_link_libraries(gbpd_core PUBLIC gbp)

add_executable(gbpd main.cpp process_setup.cpp service/server_backend.cpp)
target_link_libraries(gbpd PRIVATE gbpd_core gbp_host_kernels CLI11::CLI11)
gbp_link_devices(gbpd "${gbp_libraries_from_program}")
if(GBP_INSTALL)
  install(TARGETS gbpd COMPONENT commands)
  install(FILES gbpd.8 DESTINATION "${CMAKE_INSTALL_MANDIR}/man8" COMPONENT commands)
endif()
