# A program for each public header, written as a user would. Once released, a program is never
# changed, as later releases must still compile and run it. A new name gets a new file.
#
# Each is a whole program, and -DCMAKE_UNITY_BUILD=OFF builds each alone. Otherwise those that have
# a dispatcher are compiled as one, which runs the program that its argument names.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set(cards_needs cuda)
set(cuda_needs cuda)
set(gpu_kernel_needs cuda)
set(hip_needs hip)
set(multibuffer_needs multibuffer)

# One target compiles them all, so that clang-tidy reads them as one.
add_library(gbp_compatibility OBJECT)
set_target_properties(gbp_compatibility PROPERTIES UNITY_BUILD OFF)
target_compile_options(gbp_compatibility PRIVATE -O0)
target_link_libraries(gbp_compatibility PRIVATE gbp::gbp)
if(GBP_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(gbp_compatibility PRIVATE CUDA::toolkit)
endif()

function(gbp_compatibility_program program source)
  target_sources(gbp_compatibility PRIVATE "${source}")
  cmake_path(GET source FILENAME file)
  add_executable(${program} "$<FILTER:$<TARGET_OBJECTS:gbp_compatibility>,INCLUDE,/${file}>")
  set_target_properties(${program} PROPERTIES
    LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${program} PRIVATE gbp::gbp)
endfunction()

set(joined "${CMAKE_CURRENT_BINARY_DIR}/Unity/joined.cpp")
if(CMAKE_UNITY_BUILD)
  gbp_compatibility_program(gbp_compatibility_joined "${joined}")
endif()

set(headers "")
set(programs "")
set(calls "")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(backend "${${name}_needs}")
  if(backend AND NOT TARGET gbp::${backend})
    gbp_test(compatibility.${name} LABELS external
      COMMAND sh -c "echo skipped: this build has no ${backend} back end && exit 77")
    continue()
  endif()

  file(STRINGS ${source} includes REGEX "^#include <")
  if(CMAKE_UNITY_BUILD AND includes MATCHES "gbp/(dispatcher|router|ops/)")
    set(program gbp_compatibility_joined)
    list(APPEND headers ${includes})
    string(APPEND programs
      "namespace of_${name} {\n#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n}\n")
    string(APPEND calls "  if (name == \"${name}\") return of_${name}::main();\n")
  else()
    set(program gbp_compatibility_${name})
    gbp_compatibility_program(${program} ${source})
  endif()

  if(backend)
    target_include_directories(gbp_compatibility PRIVATE
      "$<TARGET_PROPERTY:gbp::${backend},INTERFACE_INCLUDE_DIRECTORIES>")
    target_link_libraries(${program} PRIVATE gbp::${backend})
  endif()
  set(command $<TARGET_FILE:${program}> ${name})
  if(name STREQUAL "cuda")
    target_link_libraries(${program} PRIVATE CUDA::cudart_static)
  elseif(name STREQUAL "gpu_kernel")
    target_sources(${program} PRIVATE gpu_kernel.cu)
  elseif(name STREQUAL "daemon")
    list(PREPEND command ${python} "${PROJECT_SOURCE_DIR}/tests/commands/with_daemon.py" host 0)
  endif()
  gbp_test(compatibility.${name} LABELS external COMMAND ${command}
    ENVIRONMENT GBP_TEST_PROGRAM=$<TARGET_FILE:gbp_command>)
endforeach()

list(JOIN headers "\n" headers)
configure_file(joined.cpp.in "${joined}" @ONLY)

gbp_script_test(compatibility test_coverage.py)
