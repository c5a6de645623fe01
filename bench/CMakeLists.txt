add_executable(gbp_bench
  aes.cpp daemon.cpp ed25519.cpp handshake.cpp idle.cpp main.cpp mldsa.cpp mlkem.cpp
  open_loop.cpp overflow.cpp nist.cpp parity.cpp provider.cpp rsa.cpp sha.cpp signer.cpp x25519.cpp)
target_link_libraries(gbp_bench PRIVATE gbp_host_kernels gbp_reference gbp_tls gbp::openssl benchmark::benchmark)
add_dependencies(gbp_bench gbp_provider gbpd)
if(GBP_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(gbp_bench PRIVATE tensor_encaps.cu)
  target_link_libraries(gbp_bench PRIVATE gbp::cuda CUDA::cudart_static)
  target_compile_definitions(gbp_bench PRIVATE GBP_WITH_CUDA)
endif()
if(GBP_MULTIBUFFER)
  target_sources(gbp_bench PRIVATE bare_crypto_mb.cpp)
  target_link_libraries(gbp_bench PRIVATE gbp::multibuffer gbp_crypto_mb)
  target_compile_definitions(gbp_bench PRIVATE GBP_WITH_MULTIBUFFER)
endif()

# The clients of servers.py.
add_executable(gbp_tls_load tls_load.cpp)
target_link_libraries(gbp_tls_load PRIVATE gbp_tls CLI11::CLI11)
add_dependencies(gbp_tls_load gbp_command gbp_provider gbpd)
