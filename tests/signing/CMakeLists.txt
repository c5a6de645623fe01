# gbp::openssl and gbp/asio.hpp.
add_executable(gbp_signing_tests asio_test.cpp held_test.cpp keys_test.cpp signer_test.cpp)
target_link_libraries(gbp_signing_tests PRIVATE gbp_testing gbp::openssl)
target_include_directories(gbp_signing_tests SYSTEM PRIVATE "${GBP_ASIO_INCLUDE_DIR}")
# Asio 1.22 does not notice that Clang has coroutines.
target_compile_definitions(gbp_signing_tests PRIVATE ASIO_HAS_CO_AWAIT)
gbp_test(signing COMMAND gbp_signing_tests --test-suite-exclude=routes,fork,held)
gbp_test(signing.fork COMMAND gbp_signing_tests --test-suite=fork LABELS fork)
gbp_test(signing.3.5 COMMAND gbp_signing_tests --test-suite=keys LABELS external ENVIRONMENT ${on_3_5})
foreach(backend IN ITEMS openssl host cuda multibuffer)
  gbp_test(signing.${backend} COMMAND gbp_signing_tests --test-suite=routes LABELS arithmetic
    ENVIRONMENT GBP_TEST_BACKEND=${backend})
  gbp_test(signing.${backend}.3.5 COMMAND gbp_signing_tests --test-suite=routes LABELS external
    ENVIRONMENT GBP_TEST_BACKEND=${backend} ${on_3_5})
endforeach()
gbp_daemon_test(signing.daemon host $<TARGET_FILE:gbp_signing_tests> --test-suite=routes)
gbp_daemon_test(signing.held host $<TARGET_FILE:gbp_signing_tests> --test-suite=held)
gbp_daemon_test(signing.held.3.5 host $<TARGET_FILE:gbp_signing_tests> --test-suite=held)
set_property(TEST signing.held signing.held.3.5 APPEND PROPERTY ENVIRONMENT GBP_TEST_HOLDS_KEYS=1)
set_property(TEST signing.held.3.5 APPEND PROPERTY ENVIRONMENT ${on_3_5})

add_executable(gbp_signing_at_exit at_exit.cpp)
target_compile_options(gbp_signing_at_exit PRIVATE -O0)
target_link_libraries(gbp_signing_at_exit PRIVATE gbp::openssl OpenSSL::Crypto)
# OpenSSL's objects cannot be freed once it has cleaned up, so these are left to the end of the process.
gbp_test(signing.at_exit COMMAND gbp_signing_at_exit ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
