if(NOT gbp_crypto_mb_found)
  message(FATAL_ERROR "gbp needs Intel's crypto_mb: run `pip install --prefix PREFIX "
    "ipp-crypto-include ipp-crypto-static` and set crypto_mb_ROOT=PREFIX, or set GBP_MULTIBUFFER=OFF.")
endif()

# Its archive also has functions that take OpenSSL's numbers, which gbp does not call.
find_package(OpenSSL 3.0 REQUIRED)
add_library(gbp_crypto_mb UNKNOWN IMPORTED GLOBAL)
set_target_properties(gbp_crypto_mb PROPERTIES IMPORTED_LOCATION "${GBP_CRYPTO_MB_LIBRARY}")
target_include_directories(gbp_crypto_mb SYSTEM INTERFACE "${GBP_CRYPTO_MB_INCLUDE_DIR}")
target_compile_definitions(gbp_crypto_mb INTERFACE BN_OPENSSL_DISABLE)
target_link_libraries(gbp_crypto_mb INTERFACE OpenSSL::Crypto)

# Linked into both the library and the provider, which then needs no other file of gbp's.
add_library(gbp_multibuffer_objects OBJECT
  blinding.cpp cpu.cpp ed25519.cpp hedged_bits.cpp ladders.cpp nist.cpp rsa.cpp x25519.cpp)
# These are always optimised, so that every inline function in them is inlined. The linker could
# otherwise pick an AVX-512 copy of one for code that runs on any CPU.
set_source_files_properties(blinding.cpp hedged_bits.cpp ladders.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-mavx512f;-mavx512ifma" SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(gbp_multibuffer_objects PUBLIC include)
target_link_libraries(gbp_multibuffer_objects PUBLIC gbp PRIVATE gbp_crypto_mb)

gbp_publish_backend(multibuffer "CPUs with AVX-512 IFMA" $<TARGET_OBJECTS:gbp_multibuffer_objects>)
target_link_libraries(gbp_multibuffer PRIVATE $<BUILD_INTERFACE:gbp_crypto_mb>)
