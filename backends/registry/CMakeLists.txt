# The back ends as the provider and the commands see them. None of these libraries is installed.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The CPU form of every built-in kernel, which tests and benchmarks link too.
add_library(gbp_host_kernels STATIC host_kernels.cpp)
target_include_directories(gbp_host_kernels PUBLIC include)
target_link_libraries(gbp_host_kernels PUBLIC gbp)

add_library(gbp_registry STATIC adapters.cpp dynamic_backend.cpp)
target_link_libraries(gbp_registry PUBLIC gbp_host_kernels ${CMAKE_DL_LIBS})

# Only these two files know which back ends are built, so a change of that recompiles nothing else.
# CUDA and multibuffer are linked in. libgbp_hip is loaded when it is wanted.
add_library(gbp_built_backends STATIC make_backend.cpp presence.cpp)
target_link_libraries(gbp_built_backends PUBLIC gbp_registry)
set(built daemon,host)
foreach(backend IN ITEMS cuda hip multibuffer)
  string(TOUPPER ${backend} name)
  if(GBP_${name})
    string(APPEND built ,${backend})
    target_compile_definitions(gbp_built_backends PRIVATE GBP_WITH_${name})
    if(name STREQUAL HIP)
      add_dependencies(gbp_built_backends gbp_hip)
    else()
      target_link_libraries(gbp_built_backends PRIVATE gbp_${backend}_objects)
    endif()
  endif()
endforeach()
target_compile_definitions(gbp_built_backends PRIVATE GBP_BUILT_BACKENDS=${built})
