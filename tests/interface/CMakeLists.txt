# The documented commands, settings and metrics. A change that needs one of their tests altered
# breaks somebody's installation, so it needs a gain for users and an upgrade step in CHANGELOG.md.
# The daemon's protocol may change; its test makes sure that a version number changes with it.
foreach(name IN ITEMS commands manuals metrics protocol settings)
  gbp_script_test(interface.${name} test_${name}.py)
endforeach()

add_executable(gbp_interface_tests numbers_test.cpp)
target_link_libraries(gbp_interface_tests PRIVATE gbp_testing)
gbp_test(interface.numbers COMMAND gbp_interface_tests LABELS external)
