# All but the devices, so that tests can run it on fake ones.
add_library(gbpd_core STATIC clerk.cpp entrance.cpp metrics.cpp reception.cpp session.cpp)
target_include_directories(gbpd_core INTERFACE .)
target_link_libraries(gbpd_core PUBLIC gbp)

add_executable(gbpd machine.cpp main.cpp)
target_link_libraries(gbpd PRIVATE gbpd_core gbp_host_kernels CLI11::CLI11)
if(GBP_CUDA)
  target_link_libraries(gbpd PRIVATE gbp_cuda_objects)
  target_compile_definitions(gbpd PRIVATE GBP_WITH_CUDA)
  set_target_properties(gbpd PROPERTIES CUDA_RUNTIME_LIBRARY Static)
endif()
install(TARGETS gbpd)
