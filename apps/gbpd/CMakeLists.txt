# All but the devices, so that tests can run it on fake ones.
add_library(gbpd_core STATIC clerk.cpp entrance.cpp metrics.cpp reception.cpp session.cpp)
target_include_directories(gbpd_core INTERFACE .)
target_link_libraries(gbpd_core PUBLIC gbp)

add_executable(gbpd machine.cpp main.cpp)
target_link_libraries(gbpd PRIVATE gbpd_core gbp_host_kernels CLI11::CLI11)
gbp_link_devices(gbpd "${gbp_libraries_from_program}")
install(TARGETS gbpd)

# The unit names the program by its full path, which is known only when installing. It goes beside
# the servers' samples, and so activates nothing.
install(CODE "
  set(GBP_INSTALLED_DAEMON [[${CMAKE_INSTALL_BINDIR}/gbpd]])
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
  cmake_path(ABSOLUTE_PATH GBP_INSTALLED_DAEMON BASE_DIRECTORY \"\${prefix}\")
  configure_file([[${PROJECT_SOURCE_DIR}/deploy/gbpd.service.in]]
    [[${CMAKE_CURRENT_BINARY_DIR}/gbpd.service]] @ONLY)")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/gbpd.service"
  DESTINATION "${CMAKE_INSTALL_DATADIR}/gbp/deploy")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/deploy" DESTINATION "${CMAKE_INSTALL_DATADIR}/gbp"
  PATTERN "*.in" EXCLUDE)
