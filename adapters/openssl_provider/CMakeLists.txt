# All but make_device() and make_secondary(), so that the tests can link a module with a faulty device.
add_library(gbp_provider_objects OBJECT
  algorithms/curve25519/ed25519.cpp algorithms/curve25519/x25519.cpp
  algorithms/ec/ec.cpp algorithms/ec/ecdsa.cpp
  algorithms/kdf/key_schedule.cpp algorithms/kdf/tls13_kdf.cpp
  algorithms/kem/hybrid_key.cpp algorithms/kem/inner_mlkem.cpp algorithms/kem/kem.cpp
  algorithms/kem/kem_key_management.cpp algorithms/kem/mlkem_key.cpp algorithms/kem/own_mlkem.cpp
  algorithms/mldsa/mldsa_key.cpp algorithms/mldsa/mldsa_signature.cpp
  algorithms/rsa/rsa_encoding.cpp algorithms/rsa/rsa_key.cpp algorithms/rsa/rsa_signature.cpp
  async/job_stack.cpp async/wake_event.cpp
  config/setting_value.cpp config/settings.cpp
  context/codecs.cpp context/provider.cpp
  devices/backend.cpp devices/daemon_device.cpp
  glue/core.cpp glue/default_provider.cpp glue/preference.cpp glue/random_generator.cpp
  keys/stale_copy.cpp
  module.cpp
  offload/accounting.cpp offload/offload.cpp offload/pause.cpp
  process/descriptor_capacity.cpp process/exit_list.cpp process/last_thread_watch.cpp process/logging.cpp
  process/memory_room.cpp)
set_target_properties(gbp_provider_objects gbp_host_kernels PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(gbp_provider_objects PUBLIC .)
target_link_libraries(gbp_provider_objects PUBLIC gbp_host_kernels ${CMAKE_DL_LIBS})

# Loading the C++ library would add a third to the time of a short command.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" GBP_CAN_EMBED_CXX_LIBRARY)
if(GBP_CAN_EMBED_CXX_LIBRARY AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_link_options(gbp_provider_objects INTERFACE
    -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
endif()

# Makes `directory`/gbp.so. The further arguments are sources, of which one has make_device().
function(gbp_provider_module target directory exports)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME gbp PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${directory}"
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINK_DEPENDS "${exports}")
  target_link_libraries(${target} PRIVATE gbp_provider_objects)
  # nodelete: threads and exit handlers may outlive the last library context that uses the module.
  # now: binding a symbol lazily would take kilobytes of an asynchronous job's small stack.
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${exports}" LINKER:-z,nodelete LINKER:-z,now)
  gbp_link_devices(${target} ..)
endfunction()

gbp_provider_module(gbp_provider "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${gbp_module_from_program}"
  "${CMAKE_CURRENT_SOURCE_DIR}/exports.map" devices/built_in_devices.cpp)
if(GBP_INSTALL)
  install(TARGETS gbp_provider LIBRARY DESTINATION "${gbp_module_dir}" COMPONENT commands)
  gbp_install_with_paths(openssl.cnf.in "${CMAKE_INSTALL_DATADIR}/gbp/openssl.cnf")
endif()
