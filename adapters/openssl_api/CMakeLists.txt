# Decoding keys and signing with OpenSSL's code, which gbpd and `gbp key` use too. Not installed.
set(key_sources decode.cpp held_route.cpp keys.cpp with_evp.cpp)
add_library(gbp_openssl_keys STATIC ${key_sources})
target_include_directories(gbp_openssl_keys PUBLIC . include)
target_link_libraries(gbp_openssl_keys PUBLIC gbp_held)

# libgbp_openssl. Like the provider, it holds every back end that this build has.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(REMOVE_ITEM sources ${key_sources})
gbp_publish_backend(openssl "any CPU, with keys and signers on OpenSSL" ${sources})
set_target_properties(gbp_openssl gbp_openssl_keys PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(gbp_openssl PRIVATE $<BUILD_INTERFACE:gbp_built_backends> $<BUILD_INTERFACE:gbp_openssl_keys>)
