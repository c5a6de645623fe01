add_executable(gbp_command
  check_configuration.cpp doctor.cpp doctor_process.cpp main.cpp overlay.cpp processes.cpp
  run.cpp speed.cpp stats.cpp
  stats_table.cpp key/key_command.cpp key/key_hosts.cpp)
target_include_directories(gbp_command PRIVATE .)
set_target_properties(gbp_command PROPERTIES OUTPUT_NAME gbp)
target_link_libraries(gbp_command PRIVATE gbp_built_backends gbp_openssl_keys gbp_tls CLI11::CLI11)
target_link_options(gbp_command PRIVATE LINKER:--gc-sections)  # it only asks which are present
add_dependencies(gbp_command gbp_provider gbpd)
if(GBP_INSTALL)
  install(TARGETS gbp_command COMPONENT commands)
  # The name that it has everywhere, even beside git-buildpackage.
  file(CREATE_LINK gbp "${CMAKE_CURRENT_BINARY_DIR}/gbpctl" SYMBOLIC)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/gbpctl" TYPE BIN COMPONENT commands)
  install(FILES gbp.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" COMPONENT commands)
endif()
