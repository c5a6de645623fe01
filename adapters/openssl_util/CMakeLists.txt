# The few OpenSSL helpers that the provider shares with the gbp command. Not installed.
add_library(gbp_openssl_util STATIC config_file.cpp)
target_include_directories(gbp_openssl_util PUBLIC include)
target_compile_features(gbp_openssl_util PUBLIC cxx_std_20)
target_link_libraries(gbp_openssl_util PUBLIC OpenSSL::Crypto)
