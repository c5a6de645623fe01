# Makes nvcc the CUDA compiler, if there is one. Sets gbp_nvcc_found, the default of GBP_CUDA, if it works.

if(CMAKE_CUDA_COMPILER)
  set(GBP_NVCC "${CMAKE_CUDA_COMPILER}")
elseif(DEFINED ENV{CUDACXX})
  set(GBP_NVCC "$ENV{CUDACXX}")
else()
  find_program(GBP_NVCC nvcc PATHS /usr/local/cuda/bin)
endif()

if(GBP_NVCC AND NOT DEFINED GBP_CUDA)
  set(gbp_probe "${PROJECT_BINARY_DIR}/CMakeFiles/gbp_nvcc_probe.cu")
  file(WRITE "${gbp_probe}" "#include <span>\n")
  execute_process(COMMAND "${GBP_NVCC}" -std=c++20 -c "${gbp_probe}" -o "${gbp_probe}.o"
    RESULT_VARIABLE gbp_probe_failed OUTPUT_QUIET ERROR_VARIABLE gbp_probe_errors)
  if(gbp_probe_failed)
    message(WARNING "Building without CUDA, as ${GBP_NVCC} does not compile C++20 here. It takes CUDA "
      "12 or later, and a host compiler that it supports.\n${gbp_probe_errors}")
  else()
    set(gbp_nvcc_found ON)
  endif()
endif()

if(GBP_NVCC AND NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${GBP_NVCC}")
endif()
