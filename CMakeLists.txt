cmake_minimum_required(VERSION 3.22)
project(gbp VERSION 0.1.0 DESCRIPTION "Batches small requests onto a GPU" LANGUAGES CXX)

include(GNUInstallDirs)
include(cmake/find_crypto_mb.cmake)
include(cmake/find_nvcc.cmake)

option(GBP_CUDA "Build the CUDA back end" ${gbp_nvcc_found})
option(GBP_HIP "Build the HIP back end" OFF)
option(GBP_MULTIBUFFER "Build the AVX-512 back end, on Intel's crypto_mb" ${gbp_crypto_mb_found})
option(GBP_PORTABLE_ARITHMETIC "Have CUDA run HIP's arithmetic, which is slower, to test it" OFF)
option(GBP_PROVIDER "Build the OpenSSL provider, and the commands gbp and gbpd" ${PROJECT_IS_TOP_LEVEL})
option(GBP_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GBP_BENCH "Build gbp_bench" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# The build tree is laid out like an installation, so that a program finds the provider in both.
set(gbp_module_dir "${CMAKE_INSTALL_LIBDIR}/ossl-modules")
file(RELATIVE_PATH gbp_libraries_from_program
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set(gbp_module_from_program "${gbp_libraries_from_program}/ossl-modules")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
cmake_path(SET CMAKE_LIBRARY_OUTPUT_DIRECTORY NORMALIZE
  "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${gbp_libraries_from_program}")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# For gbp's own targets. Nothing here reaches a user's.
set(gbp_warnings -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  list(APPEND gbp_warnings -Wno-subobject-linkage)  # it takes an included source file for a header
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${gbp_warnings}>")

include(cmake/dependencies.cmake)
include(cmake/install.cmake)

add_library(gbp INTERFACE)
target_compile_features(gbp INTERFACE cxx_std_20)
target_link_libraries(gbp INTERFACE Boost::headers Threads::Threads)
gbp_publish(gbp NAME gbp
  HEADERS include backends/host/include backends/gpu/include backends/daemon/include)

# nvcc and hipcc compile the same files. The provider and the daemon need only the first kind.
file(GLOB gbp_served_kernels CONFIGURE_DEPENDS backends/gpu/kernels/*.cu)
file(GLOB gbp_library_only_kernels CONFIGURE_DEPENDS backends/gpu/kernels/library_only/*.cu)

if(GBP_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for three generations, and PTX for newer cards. Making them all from one PTX halves
    # the time, and CMake has no way to say so.
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    foreach(code IN ITEMS sm_80 sm_89 sm_90 compute_80)
      add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_80$<COMMA>code=${code}>")
    endforeach()
  endif()
  if(GBP_PORTABLE_ARITHMETIC)
    add_compile_definitions("$<$<COMPILE_LANGUAGE:CUDA>:GBP_PORTABLE_ARITHMETIC>")
  endif()
  enable_language(CUDA)
  add_subdirectory(backends/cuda)
endif()
if(GBP_HIP)
  add_subdirectory(backends/hip)
endif()
if(GBP_MULTIBUFFER)
  add_subdirectory(backends/multibuffer)
endif()

if(GBP_PROVIDER)
  include(cmake/devices.cmake)
  add_subdirectory(adapters/openssl_support)
  add_subdirectory(adapters/openssl_provider)
  add_subdirectory(apps/gbp)
  add_subdirectory(apps/gbpd)
elseif(GBP_TESTS OR GBP_BENCH)
  message(FATAL_ERROR "GBP_TESTS and GBP_BENCH need GBP_PROVIDER")
endif()
if(GBP_BENCH)
  add_subdirectory(bench)
endif()
if(GBP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
