# Builds by itself against an installed gbp:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(gbp_examples LANGUAGES CXX)

option(COLLATZ_ON_GPU "Compile the collatz example's own kernel with nvcc" OFF)

if(COLLATZ_ON_GPU)
  enable_language(CUDA)  # before the targets, which take their GPU architectures from it
endif()

find_package(gbp REQUIRED)

foreach(example IN ITEMS calls collatz digest elgamal event_loop key_agreement mldsa_signature
    own_backend routing run_length seal_and_open session_ids signature)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE gbp::gbp)
endforeach()

add_executable(hash_folder hash_folder/main.cpp)
target_link_libraries(hash_folder PRIVATE gbp::gbp)
# Without a build type nothing is optimised, and the CPU hashes ten times more slowly.
target_compile_options(hash_folder PRIVATE $<$<CONFIG:>:-O2>)

# The proxy links only OpenSSL. `gbp run` gives it the provider.
find_package(OpenSSL 3.0)
if(OpenSSL_FOUND)
  add_executable(tls_proxy tls_proxy/main.cpp)
  target_compile_features(tls_proxy PRIVATE cxx_std_20)
  target_link_libraries(tls_proxy PRIVATE OpenSSL::SSL)
endif()

if(TARGET gbp::openssl)
  add_executable(key_file key_file.cpp)
  target_link_libraries(key_file PRIVATE gbp::openssl)
endif()
if(TARGET gbp::openssl AND OpenSSL_FOUND)
  add_executable(verify_certificates verify_certificates.cpp)
  target_link_libraries(verify_certificates PRIVATE gbp::openssl OpenSSL::Crypto)

  find_path(ASIO_INCLUDE_DIR asio.hpp)
  if(ASIO_INCLUDE_DIR)
    add_executable(jws_service jws_service.cpp)
    target_include_directories(jws_service SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
    target_link_libraries(jws_service PRIVATE gbp::openssl OpenSSL::Crypto)
  else()
    message(STATUS "jws_service is left out, as it needs Asio: install libasio-dev")
  endif()
endif()

# The built-in kernels come compiled, so using the card takes only a library.
if(TARGET gbp::cuda)
  foreach(example IN ITEMS calls hash_folder key_agreement)
    target_link_libraries(${example} PRIVATE gbp::cuda)
    target_compile_definitions(${example} PRIVATE WITH_CUDA)
  endforeach()
endif()
# This one allocates the card's memory itself, so it also needs CUDA's runtime.
find_package(CUDAToolkit QUIET)
if(TARGET gbp::cuda AND CUDAToolkit_FOUND)
  add_executable(on_card on_card.cpp)
  target_link_libraries(on_card PRIVATE gbp::cuda CUDA::cudart_static)
endif()
if(TARGET gbp::multibuffer)
  target_link_libraries(key_agreement PRIVATE gbp::multibuffer)
  target_compile_definitions(key_agreement PRIVATE WITH_MULTIBUFFER)
endif()

# A kernel of your own takes one file that nvcc compiles.
if(COLLATZ_ON_GPU)
  target_sources(collatz PRIVATE collatz.cu)
  target_link_libraries(collatz PRIVATE gbp::cuda)
  target_compile_definitions(collatz PRIVATE WITH_CUDA)
endif()
