add_library(gbp_provider MODULE
  backends.cpp default_provider.cpp ec.cpp ecdsa.cpp ed25519.cpp exit_list.cpp hybrid_key.cpp
  inner_mlkem.cpp kem.cpp kem_key_management.cpp mlkem_key.cpp module.cpp offload.cpp own_mlkem.cpp
  pause.cpp provider.cpp rsa_encoding.cpp rsa_key.cpp rsa_signature.cpp settings.cpp wake_event.cpp
  x25519.cpp)
set_target_properties(gbp_provider PROPERTIES
  OUTPUT_NAME gbp PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${gbp_module_from_program}"
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_libraries(gbp_provider PRIVATE gbp_support)
# nodelete: threads and exit handlers may outlive the last library context that uses the module.
# now: binding a symbol lazily would take kilobytes of an asynchronous job's small stack.
target_link_options(gbp_provider PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-z,nodelete LINKER:-z,now)
if(GBP_CUDA)
  target_link_libraries(gbp_provider PRIVATE gbp_cuda_objects)
  target_compile_definitions(gbp_provider PRIVATE GBP_WITH_CUDA)
  set_target_properties(gbp_provider PROPERTIES CUDA_RUNTIME_LIBRARY Static)
endif()
install(TARGETS gbp_provider LIBRARY DESTINATION "${gbp_module_dir}")

# The sample names the module by its full path, which is known only when installing.
install(CODE "
  set(GBP_INSTALLED_MODULE [[${gbp_module_dir}/gbp.so]])
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
  cmake_path(ABSOLUTE_PATH GBP_INSTALLED_MODULE BASE_DIRECTORY \"\${prefix}\")
  configure_file([[${CMAKE_CURRENT_SOURCE_DIR}/openssl.cnf.in]]
    [[${CMAKE_CURRENT_BINARY_DIR}/openssl.cnf]] @ONLY)")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/openssl.cnf" DESTINATION "${CMAKE_INSTALL_DATADIR}/gbp")
