# A program that knows nothing of gbp, as the real servers do not.
add_executable(gbp_guest_host host.cpp)
target_compile_features(gbp_guest_host PRIVATE cxx_std_20)
target_link_libraries(gbp_guest_host PRIVATE OpenSSL::Crypto Threads::Threads)

add_library(gbp_guest_plugin MODULE plugin.cpp)

set(here GBP_TEST_HOST=$<TARGET_FILE:gbp_guest_host> GBP_TEST_PLUGIN=$<TARGET_FILE:gbp_guest_plugin>)
foreach(backend IN ITEMS host cuda multibuffer)
  gbp_script_test(guest.${backend} test_hosts.py ${here} ${compiler} GBP_TEST_BACKEND=${backend})
endforeach()
gbp_script_test(guest.log test_log.py ${here})
gbp_script_test(guest.systemd test_systemd.py ${here})
gbp_script_test(guest.servers test_other_servers.py ${here})

if(GBP_CUDA)
  add_library(gbp_fake_driver MODULE fake_driver.cpp)
  gbp_script_test(guest.late_driver test_late_driver.py ${here}
    GBP_TEST_DRIVER=$<TARGET_FILE:gbp_fake_driver>)
endif()
