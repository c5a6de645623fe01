# What the benchmarks and the tests share: each algorithm through OpenSSL, to check results against.
add_library(gbp_reference STATIC ed25519.cpp mldsa.cpp mlkem.cpp nist.cpp rsa.cpp x25519.cpp)
target_include_directories(gbp_reference PUBLIC include)
target_link_libraries(gbp_reference PUBLIC gbp_support)
