add_executable(gbp_hash_tests
  device_span_test.cpp limits_test.cpp openssl_test.cpp parts_test.cpp vectors_test.cpp)
gbp_symmetric_tests(hashes gbp_hash_tests)

add_executable(gbp_hash_folder "${PROJECT_SOURCE_DIR}/examples/hash_folder/main.cpp")
target_link_libraries(gbp_hash_folder PRIVATE gbp::gbp)
if(GBP_CUDA)
  target_link_libraries(gbp_hash_folder PRIVATE gbp::cuda)
  target_compile_definitions(gbp_hash_folder PRIVATE WITH_CUDA)
endif()
gbp_script_test(hash_folder test_hash_folder.py GBP_TEST_EXAMPLE=$<TARGET_FILE:gbp_hash_folder>)
