# libgbp_openssl. Like the provider, it holds every back end that this build has.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gbp_publish_backend(openssl "any CPU, with keys and signers on OpenSSL" ${sources})
set_target_properties(gbp_openssl PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(gbp_openssl PRIVATE $<BUILD_INTERFACE:gbp_built_backends> $<BUILD_INTERFACE:gbp_openssl_util>)
