# The commands, settings, metrics and protocol that later releases must keep. Add to these tests;
# a change that needs one of them altered breaks somebody's installation.
foreach(name IN ITEMS commands manuals metrics protocol settings)
  gbp_script_test(interface.${name} test_${name}.py
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/commands")
endforeach()

add_executable(gbp_interface_tests numbers_test.cpp)
target_link_libraries(gbp_interface_tests PRIVATE gbp_testing)
gbp_test(interface.numbers COMMAND gbp_interface_tests LABELS external)
