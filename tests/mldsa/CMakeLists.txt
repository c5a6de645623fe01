add_executable(gbp_mldsa_tests openssl_test.cpp operations_test.cpp parts_test.cpp vectors_test.cpp)
target_link_libraries(gbp_mldsa_tests PRIVATE gbp_testing)
gbp_test_backends(gbp_mldsa_tests)

gbp_test(mldsa.parts COMMAND gbp_mldsa_tests --test-suite=parts LABELS arithmetic)
foreach(backend IN ITEMS host host-mirrored fake cuda hip)
  gbp_test(mldsa.${backend}.operations COMMAND gbp_mldsa_tests --test-suite=operations
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
  gbp_test(mldsa.${backend}.vectors COMMAND gbp_mldsa_tests --test-suite=vectors
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
endforeach()
foreach(backend IN ITEMS host cuda hip)
  gbp_test(mldsa.${backend}.random.3.5 COMMAND gbp_mldsa_tests --test-suite=openssl LABELS external
    ENVIRONMENT GBP_TEST_BACKEND=${backend} ${on_3_5})
endforeach()
