# CMake's HIP language does not work with Debian's ROCm packages, so hipcc is called directly.
set(GBP_HIP_ARCHITECTURES gfx90a gfx1030 CACHE STRING "AMD GPUs to compile for")
find_program(GBP_HIPCC hipcc PATHS /opt/rocm/bin REQUIRED)
find_library(GBP_HIP_LIBRARY amdhip64 PATHS /opt/rocm/lib REQUIRED)
find_path(GBP_HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS /opt/rocm/include REQUIRED)

# Compiles GPU source, and stores the object file's path in `result`. Past a threshold, LLVM quietly
# unrolls a GBP_UNROLL loop only in part, which moves its arrays to memory that nothing wipes.
# RSA-4096's lagging product is longer than the default one.
function(gbp_hip_compile result source)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source STEM name)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.hip.o")
  list(TRANSFORM GBP_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  set(folders "$<TARGET_PROPERTY:gbp,INTERFACE_INCLUDE_DIRECTORIES>")
  add_custom_command(OUTPUT "${object}"
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} "${GBP_HIPCC}"
      -std=c++20 -O3 -fPIC -Wall -Wextra -Wno-unused-command-line-argument
      -mllvm -pragma-unroll-threshold=131072
      $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror> ${architectures}
      "-I$<JOIN:$<FILTER:${folders},EXCLUDE,^/usr/include$>,;-I>"
      "-I${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include"
      -MD -MF "${object}.d" -x hip -c "${source}" -o "${object}"
    DEPENDS "${source}" DEPFILE "${object}.d" COMMAND_EXPAND_LISTS VERBATIM
    COMMENT "Building HIP object ${name}.hip.o")
  set(${result} "${object}" PARENT_SCOPE)
endfunction()

foreach(source IN LISTS gbp_served_kernels gbp_library_only_kernels)
  gbp_hip_compile(object "${source}")
  list(APPEND objects "${object}")
endforeach()
gbp_publish_backend(hip "AMD cards" runtime.cpp table.cpp ${objects})
target_link_options(gbp_hip PRIVATE LINKER:-z,defs)  # the table names every kernel
target_compile_definitions(gbp_hip PRIVATE __HIP_PLATFORM_AMD__)
target_include_directories(gbp_hip SYSTEM PRIVATE "${GBP_HIP_INCLUDE_DIR}")
target_link_libraries(gbp_hip PRIVATE "${GBP_HIP_LIBRARY}")
