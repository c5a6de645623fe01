# What nvcc needs for any file that includes gbp/gpu_kernel.cuh. The standard is spelt out because
# CMake learnt nvcc's flag for it only in 3.25.2.
set(nvcc_flags "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr>")

# Cards after sm_100 need PTX of their own: see CudaWave. The driver takes the newest that they can run.
if(gbp_default_architectures AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.9)
  set(later_cards compute_103)
elseif(gbp_default_architectures AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  set(later_cards compute_101)
endif()

function(gbp_cuda_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PUBLIC include)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(${target} PUBLIC gbp)
  target_compile_options(${target} PRIVATE "${nvcc_flags}")
  if(later_cards)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=${later_cards}$<COMMA>code=${later_cards}>")
  endif()
  # A program that locks its memory locks all of the provider, which is mostly the kernels' code.
  # The older drivers of CUDA 12 could not unpack it.
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all;--compress-mode=size>")
  endif()
  # A spilled register would leave secrets in the card's local memory.
  if(NOT GBP_PORTABLE_ARITHMETIC)  # the caps on registers are tuned without it
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills,--warn-on-local-memory-usage>")
    target_compile_definitions(${target} PRIVATE GBP_REFUSE_LOCAL_MEMORY)
  endif()
endfunction()

# Linked into both the library and the provider, which then needs no other file of gbp's.
gbp_cuda_objects(gbp_cuda_objects runtime.cpp ${gbp_served_kernels})
gbp_cuda_objects(gbp_cuda_library_only ${gbp_library_only_kernels})

# The kernels that need Hopper's instructions compile for sm_90a alone, so they have a target of their
# own. It cannot be made if flags from outside gbp name a card, as those would apply to it too.
get_directory_property(outside_flags COMPILE_OPTIONS)
list(FILTER outside_flags EXCLUDE REGEX "-gencode=arch=compute_[0-9]+\\$<COMMA>")
string(TOUPPER "CMAKE_CUDA_FLAGS_${CMAKE_BUILD_TYPE}" flags_of_build_type)
string(APPEND outside_flags " ${CMAKE_CUDA_FLAGS} ${${flags_of_build_type}} $ENV{NVCC_PREPEND_FLAGS} $ENV{NVCC_APPEND_FLAGS}")
if("${gbp_gpu_codes};${CMAKE_CUDA_ARCHITECTURES}" MATCHES "90|native|all"
    AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.4 AND NOT GBP_PORTABLE_ARITHMETIC
    AND NOT outside_flags MATCHES "(sm|compute)_[0-9]|-arch(itecture)?[= ;](native|all)")
  gbp_cuda_objects(gbp_cuda_warpgroups kernels/warpgroups.cu)
  get_target_property(options gbp_cuda_warpgroups COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX -gencode)
  set_target_properties(gbp_cuda_warpgroups PROPERTIES
    CUDA_ARCHITECTURES OFF COMPILE_OPTIONS "${options};-gencode=arch=compute_90a,code=sm_90a")
  target_compile_definitions(gbp_cuda_objects PRIVATE GBP_WARPGROUPS)
  set(warpgroup_objects $<TARGET_OBJECTS:gbp_cuda_warpgroups>)
  target_sources(gbp_cuda_objects INTERFACE ${warpgroup_objects})
endif()

gbp_publish_backend(cuda "NVIDIA cards"
  $<TARGET_OBJECTS:gbp_cuda_objects> $<TARGET_OBJECTS:gbp_cuda_library_only> ${warpgroup_objects})
set_target_properties(gbp_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static)
target_compile_options(gbp_cuda INTERFACE "${nvcc_flags}")
