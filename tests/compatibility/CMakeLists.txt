# Programs that use every name in docs/api.md, as a user would. They show that a program which follows
# a release's docs still compiles and runs; the other folders test each part in depth.
function(gbp_compatibility_program name)
  add_executable(gbp_compatibility_${name} ${name}.cpp)
  set_target_properties(gbp_compatibility_${name} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(gbp_compatibility_${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O0>")
  target_link_libraries(gbp_compatibility_${name} PRIVATE gbp::gbp)
endfunction()

foreach(name IN ITEMS extending operations requests signing utilities)
  gbp_compatibility_program(${name})
  gbp_test(compatibility.${name} COMMAND gbp_compatibility_${name} LABELS external)
endforeach()

target_link_libraries(gbp_compatibility_signing PRIVATE gbp::openssl)
target_include_directories(gbp_compatibility_signing SYSTEM PRIVATE "${GBP_ASIO_INCLUDE_DIR}")

gbp_compatibility_program(backends)
gbp_test_backends(gbp_compatibility_backends)
if(GBP_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(gbp_compatibility_backends PRIVATE own_kernel.cu)
  target_link_libraries(gbp_compatibility_backends PRIVATE CUDA::cudart_static)
endif()
foreach(backend IN ITEMS cuda hip multibuffer)
  gbp_test(compatibility.${backend} COMMAND gbp_compatibility_backends ${backend} LABELS external)
endforeach()
gbp_daemon_test(compatibility.daemon host $<TARGET_FILE:gbp_compatibility_backends> daemon)

gbp_script_test(compatibility test_coverage.py)
