# The documented commands, settings and metrics, and the daemon's protocol. A change to what the docs
# of a release describe needs an upgrade step in CHANGELOG.md.
foreach(name IN ITEMS commands manuals metrics protocol settings)
  gbp_script_test(interface.${name} test_${name}.py)
endforeach()

add_executable(gbp_interface_tests numbers_test.cpp)
target_link_libraries(gbp_interface_tests PRIVATE gbp_testing)
gbp_test(interface.numbers COMMAND gbp_interface_tests LABELS external)
