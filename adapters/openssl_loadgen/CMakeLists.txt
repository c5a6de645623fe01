# Drives OpenSSL as a program would, with and without the provider, for the gbp command, the
# benchmarks and the tests. Not installed.
add_library(gbp_support STATIC job.cpp kem_steps.cpp keys.cpp library.cpp load.cpp rsa_keys.cpp
  steps.cpp)
target_include_directories(gbp_support PUBLIC include)
target_compile_definitions(gbp_support
  PRIVATE GBP_MODULE_FROM_PROGRAM="${gbp_module_from_program}/gbp.so")
target_link_libraries(gbp_support PUBLIC gbp gbp_openssl_util)

# TLS is a library of its own, so that only the programs which shake hands load libssl.
add_library(gbp_tls STATIC handshake_cost.cpp tls.cpp)
target_link_libraries(gbp_tls PUBLIC gbp_support OpenSSL::SSL)
