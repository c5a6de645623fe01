# The two ends of the network service. Nothing outside this folder, its tests and its benchmark links gRPC.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(stem "${generated}/gbp/v1/signer")
file(MAKE_DIRECTORY "${generated}")
# A lite message keeps unknown fields as they came, where a full one would take many times their size.
add_custom_command(OUTPUT "${stem}.pb.cc" "${stem}.pb.h" "${stem}.grpc.pb.cc" "${stem}.grpc.pb.h"
  COMMAND "${GBP_PROTOC}" -I proto "--cpp_out=lite:${generated}" "--grpc_out=${generated}"
    "--plugin=protoc-gen-grpc=${GBP_GRPC_PLUGIN}" proto/gbp/v1/signer.proto
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" DEPENDS proto/gbp/v1/signer.proto VERBATIM)

add_library(gbp_proto STATIC "${stem}.pb.cc" "${stem}.grpc.pb.cc")
set_target_properties(gbp_proto PROPERTIES UNITY_BUILD ON)
target_compile_options(gbp_proto PRIVATE -w)
target_compile_features(gbp_proto PUBLIC cxx_std_20)
target_include_directories(gbp_proto SYSTEM PUBLIC "${generated}")
target_link_libraries(gbp_proto PUBLIC PkgConfig::GBP_GRPC)
target_link_options(gbp_proto INTERFACE LINKER:--as-needed)

add_library(gbp_remote STATIC common/tls.cpp)
target_include_directories(gbp_remote PUBLIC .)
target_link_libraries(gbp_remote PUBLIC gbp_proto gbp_held)

add_library(gbp_upstream MODULE upstream/host_channel.cpp upstream/upstream.cpp)
set_target_properties(gbp_upstream PROPERTIES SUFFIX ".so.${PROJECT_VERSION}")
target_include_directories(gbp_upstream PRIVATE ../gbpd)
target_link_libraries(gbp_upstream PRIVATE gbp_remote)

add_executable(gbp-gateway gateway/key_directory.cpp gateway/main.cpp gateway/signer_service.cpp)
target_link_libraries(gbp-gateway PRIVATE gbp_remote gbp_metrics_server CLI11::CLI11)
add_dependencies(gbp_command gbp_upstream gbp-gateway)

# gRPC's headers take longer to compile than these files.
foreach(target IN ITEMS gbp_upstream gbp-gateway)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
endforeach()

if(GBP_INSTALL)
  install(TARGETS gbp-gateway COMPONENT remote)
  install(TARGETS gbp_upstream LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT remote)
  install(FILES gbp-gateway.8 DESTINATION "${CMAKE_INSTALL_MANDIR}/man8" COMPONENT remote)
  install(DIRECTORY proto DESTINATION "${CMAKE_INSTALL_DATADIR}/gbp" COMPONENT remote)
endif()
