# gbp as its users get it: installed, packaged or fetched, and under programs of theirs.
set(GBP_OTHER_OPENSSL "$ENV{GBP_OTHER_OPENSSL}" CACHE PATH
  "Prefix of an OpenSSL of another major version, which must refuse the provider")

function(gbp_adoption_test name)
  gbp_script_test(${name} test_${name}.py
    "GBP_TEST_BUILD=${PROJECT_BINARY_DIR}" "GBP_TEST_CMAKE=${CMAKE_COMMAND}"
    "CXX=${CMAKE_CXX_COMPILER}" "CUDACXX=$<$<BOOL:${GBP_CUDA}>:${CMAKE_CUDA_COMPILER}>" ${ARGN})
endfunction()

if(GBP_INSTALL)
  gbp_adoption_test(install)
  gbp_adoption_test(packages)
endif()
gbp_adoption_test(local_cards)
gbp_adoption_test(subproject)
gbp_adoption_test(programs)
gbp_adoption_test(other_openssl "GBP_TEST_OTHER=${GBP_OTHER_OPENSSL}")
