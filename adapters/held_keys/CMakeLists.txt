# What gbpd and its clients share about the keys that only gbpd holds. Not installed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gbp_held STATIC ${sources})
set_target_properties(gbp_held PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(gbp_held PUBLIC include)
target_link_libraries(gbp_held PUBLIC gbp gbp_openssl_util)
