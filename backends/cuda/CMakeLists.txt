# What nvcc needs for any file that includes gbp/cuda_kernel.cuh. The standard is spelt out because
# CMake learnt nvcc's flag for it only in 3.25.2.
set(nvcc_flags "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr>")

# Linked into both the library and the provider, which then needs no other file of gbp's.
add_library(gbp_cuda_objects OBJECT confinement.cpp runtime.cpp
  ecdsa_p256.cu ed25519.cu kyber768.cu mlkem512.cu mlkem768.cu mlkem1024.cu p256.cu
  rsa2048.cu rsa3072.cu rsa4096.cu x25519.cu x25519mlkem768.cu)
target_include_directories(gbp_cuda_objects PUBLIC include)
target_include_directories(gbp_cuda_objects SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(gbp_cuda_objects PUBLIC gbp)
target_compile_options(gbp_cuda_objects PRIVATE "${nvcc_flags}")
# A spilled register would leave secrets in the card's local memory.
if(NOT GBP_PORTABLE_ARITHMETIC)  # the caps on registers are tuned without it
  target_compile_options(gbp_cuda_objects PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills,--warn-on-local-memory-usage>")
endif()

gbp_publish_backend(cuda $<TARGET_OBJECTS:gbp_cuda_objects>)
set_target_properties(gbp_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static)
target_compile_options(gbp_cuda INTERFACE "${nvcc_flags}")
