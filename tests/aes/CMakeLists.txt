add_executable(gbp_aes_tests
  device_span_test.cpp modes_test.cpp parts_test.cpp pinned_test.cpp refusals_test.cpp vectors_test.cpp)
gbp_symmetric_tests(aes gbp_aes_tests)
