# All but make_in_process() and make_secondary(), so that tests can link a module with a faulty card.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX built_in_devices)
add_library(gbp_provider_objects OBJECT ${sources})
set_target_properties(gbp_provider_objects PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(gbp_provider_objects PUBLIC .)
target_link_libraries(gbp_provider_objects PUBLIC gbp_built_backends gbp_held)
target_link_options(gbp_provider_objects INTERFACE LINKER:--wrap=__cxa_atexit)

# Loading the C++ library would add a third to the time of a short command.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" GBP_CAN_EMBED_CXX_LIBRARY)
if(GBP_CAN_EMBED_CXX_LIBRARY AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_link_options(gbp_provider_objects INTERFACE
    -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
endif()

# Makes `directory`/gbp.so. The further arguments are sources, which must define those two functions.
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
endfunction()

gbp_provider_module(gbp_provider "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${gbp_module_from_program}"
  "${CMAKE_CURRENT_SOURCE_DIR}/exports.map" devices/built_in_devices.cpp)
if(GBP_INSTALL)
  install(TARGETS gbp_provider LIBRARY DESTINATION "${gbp_module_dir}" COMPONENT commands)
  gbp_install_with_paths(openssl.cnf.in "${CMAKE_INSTALL_DATADIR}/gbp/openssl.cnf")
endif()
