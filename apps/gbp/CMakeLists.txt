add_executable(gbp_command
  check_configuration.cpp daemon_stats.cpp doctor.cpp main.cpp overlay.cpp run.cpp speed.cpp
  stats.cpp stats_table.cpp)
set_target_properties(gbp_command PROPERTIES OUTPUT_NAME gbp)
target_link_libraries(gbp_command PRIVATE gbp_tls CLI11::CLI11)
target_compile_definitions(gbp_command PRIVATE $<$<BOOL:${GBP_MULTIBUFFER}>:GBP_WITH_MULTIBUFFER>)
add_dependencies(gbp_command gbp_provider gbpd)
install(TARGETS gbp_command)
