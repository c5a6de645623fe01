# These are samples: the unit too goes where systemd does not look.
set(samples "${CMAKE_INSTALL_DATADIR}/gbp/deploy")
install(FILES haproxy.cfg nginx.conf DESTINATION "${samples}" COMPONENT commands)
gbp_install_with_paths(gbpd.service.in "${samples}/gbpd.service")
gbp_install_with_paths(gbpd-chroot.conf.in "${samples}/gbpd-chroot.conf")

file(READ openssl.cnf text)
string(REGEX REPLACE "\nmodule = [^\n]*" "\nmodule = @GBP_INSTALLED_MODULE@" text "${text}")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/openssl.cnf.in" "${text}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openssl.cnf)
gbp_install_with_paths("${CMAKE_CURRENT_BINARY_DIR}/openssl.cnf.in" "${samples}/openssl.cnf")
