set(GBP_OPENSSL35 "$ENV{GBP_OPENSSL35}" CACHE PATH "Prefix of an OpenSSL 3.5 to test with as well")
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)  # that is for the source; tests have the linters
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH beside_the_checkout)

# A program's files instantiate the same dispatchers, so they compile faster as one.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

add_library(gbp_testing STATIC common/fake_runtime.cpp common/main.cpp)
target_include_directories(gbp_testing PUBLIC common)
target_link_libraries(gbp_testing PUBLIC gbp_reference doctest::doctest)
target_compile_definitions(gbp_testing PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS $<$<COMPILE_LANGUAGE:CXX>:GBP_CHECK_BOUNDS>
  GBP_DEFAULT_VECTORS="${beside_the_checkout}/shared/vectors")
# Tests spend longer compiling than running.
target_compile_options(gbp_testing PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:-O1>")

# The presets run two tests at a time, as some would miss their deadlines on a busier machine. Those
# leave much of the CPU idle while they wait for timers and servers. So two of the tests that only
# compile and compute run beside them, at the lowest priority. resources.json has these counts.
set(background_tests "^(constant_time.(gcc|clang.*)|local_cards|misuse|subproject)$")
# These start first, so that none of them runs alone at the end.
set(longest_tests "^(constant_time.*|install|(guest|nginx|(keys.)?servers).host|provider.host(.3.5|.faults)?)$")

# A test that exits with 77 is reported as skipped.
function(gbp_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT;LABELS")
  set(scheduling RESOURCE_GROUPS foreground:1)
  if(name MATCHES "${background_tests}")
    list(PREPEND arg_COMMAND nice -n 19)
    set(scheduling RESOURCE_GROUPS background:1 TIMEOUT 1800)
  endif()
  if(name MATCHES "${longest_tests}")
    list(APPEND scheduling COST 100)
  endif()
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  list(APPEND arg_ENVIRONMENT "GBP_SOCKET=/nonexistent/gbpd.sock")  # never the machine's own
  set_tests_properties(${name} PROPERTIES ${scheduling}
    SKIP_RETURN_CODE 77 ENVIRONMENT "${arg_ENVIRONMENT}" LABELS "${arg_LABELS}")
endfunction()

# What a test compiles goes through this build's compiler cache, if it has one.
set(launchers "CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
  "CMAKE_CUDA_COMPILER_LAUNCHER=${CMAKE_CUDA_COMPILER_LAUNCHER}")

# Runs a program with OpenSSL 3.5's libraries. Without their prefix, it reports a skip.
set(on_3_5 "LD_LIBRARY_PATH=${GBP_OPENSSL35}/lib" GBP_TEST_OPENSSL_VERSION=3.5.)

# "external" tests run programs that are not built with this build's sanitizer, or measure memory.
# With --verbose a script names each case that it skips, for scripts/skips.py to count.
function(gbp_script_test name script)
  gbp_test(${name} LABELS external
    COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}" --verbose
    ENVIRONMENT GBP_TEST_PROGRAM=$<TARGET_FILE:gbp_command> ${launchers} ${ARGN}
      "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/commands:${PROJECT_SOURCE_DIR}/bench")
endfunction()

file(GLOB interposing framework/out_of_memory_test.cpp framework/stock_lifetime_test.cpp)
file(GLOB sources CONFIGURE_DEPENDS framework/*_test.cpp)
list(REMOVE_ITEM sources ${interposing})
add_executable(gbp_framework_tests ${sources})
target_link_libraries(gbp_framework_tests PRIVATE gbp_testing)
gbp_test(framework COMMAND gbp_framework_tests --test-suite-exclude=fork)
gbp_test(framework.fork COMMAND gbp_framework_tests --test-suite=fork LABELS fork)

# These replace operator new and the clock, as a sanitizer does too.
add_executable(gbp_interposed_tests ${interposing})
target_link_libraries(gbp_interposed_tests PRIVATE gbp_testing)
gbp_test(framework.interposed COMMAND gbp_interposed_tests LABELS external)

add_executable(gbp_sample_tests runner/sample_test.cpp)
target_link_libraries(gbp_sample_tests PRIVATE gbp_testing)
gbp_script_test(runner runner/test_runner.py GBP_TEST_SAMPLE=$<TARGET_FILE:gbp_sample_tests>)

# Gives a test this build's back ends. `kernels` names its own .cu file, if it has one.
function(gbp_test_backends target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" KERNELS "")
  foreach(backend IN ITEMS cuda hip multibuffer)
    string(TOUPPER ${backend} name)
    if(GBP_${name})
      target_link_libraries(${target} PRIVATE gbp::${backend})
      target_compile_definitions(${target} PRIVATE GBP_WITH_${name})
    endif()
  endforeach()
  if(arg_KERNELS AND GBP_CUDA)
    target_sources(${target} PRIVATE ${arg_KERNELS}.cu)
  endif()
  if(arg_KERNELS AND GBP_HIP)
    gbp_hip_compile(object ${arg_KERNELS}.cu)
    target_sources(${target} PRIVATE "${object}")
    target_link_libraries(${target} PRIVATE "${GBP_HIP_LIBRARY}")
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS backends/*_test.cpp)
add_executable(gbp_backend_tests ${sources})
target_link_libraries(gbp_backend_tests PRIVATE gbp_testing gbp::openssl)
target_compile_definitions(gbp_backend_tests PRIVATE GBP_WITH_OPENSSL)
gbp_test_backends(gbp_backend_tests KERNELS common/kernels)

add_executable(gbp_lattice_tests
  lattice/hybrid_test.cpp lattice/mlkem_openssl_test.cpp lattice/mlkem_test.cpp
  lattice/mlkem_vectors_test.cpp lattice/ring_test.cpp lattice/sha3_test.cpp)
target_link_libraries(gbp_lattice_tests PRIVATE gbp_testing)
gbp_test_backends(gbp_lattice_tests KERNELS lattice/sha3_kernel)
if(GBP_CUDA)
  add_executable(gbp_tensor_test lattice/tensor_test.cu)
  target_link_libraries(gbp_tensor_test PRIVATE gbp::cuda)
  gbp_test(tensor.cuda COMMAND gbp_tensor_test)
endif()
foreach(backend IN ITEMS host cuda hip)
  gbp_test(lattice.${backend}.3.5 COMMAND gbp_lattice_tests --test-suite=openssl LABELS external
    ENVIRONMENT GBP_TEST_BACKEND=${backend} ${on_3_5})
endforeach()

# ThreadSanitizer passes over "arithmetic" tests. It sees the same kernels through the provider.
foreach(backend IN ITEMS host host-mirrored fake cuda hip)
  gbp_test(lattice.${backend} COMMAND gbp_lattice_tests --test-suite-exclude=vectors,openssl
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
  gbp_test(lattice.${backend}.vectors COMMAND gbp_lattice_tests --test-suite=vectors
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
  gbp_test(backend.${backend} COMMAND gbp_backend_tests --test-suite-exclude=vectors,tensor
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
  gbp_test(vectors.${backend} COMMAND gbp_backend_tests --test-suite=vectors
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
endforeach()
gbp_test(rsa.tensor COMMAND gbp_backend_tests --test-suite=tensor LABELS arithmetic)
foreach(backend IN ITEMS multibuffer openssl)
  gbp_test(backend.${backend} COMMAND gbp_backend_tests --test-suite-exclude=vectors,tensor
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
  gbp_test(vectors.${backend} COMMAND gbp_backend_tests --test-suite=vectors
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
endforeach()

# The same suites for the ciphers and for the hashes.
function(gbp_symmetric_tests name program)
  target_link_libraries(${program} PRIVATE gbp_testing)
  gbp_test_backends(${program})
  foreach(backend IN ITEMS host host-mirrored fake cuda hip)
    gbp_test(${name}.${backend} COMMAND ${program} --test-suite-exclude=vectors,device-span,longest
      ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
    gbp_test(${name}.${backend}.vectors COMMAND ${program} --test-suite=vectors
      ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
  endforeach()
  foreach(backend IN ITEMS fake cuda hip)
    gbp_test(${name}.${backend}.device_span COMMAND ${program} --test-suite=device-span
      ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
  endforeach()
  foreach(backend IN ITEMS host cuda hip)
    gbp_test(${name}.${backend}.longest COMMAND ${program} --test-suite=longest
      ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS external)
    gbp_test(${name}.${backend}.3.5 COMMAND ${program} --test-suite=openssl LABELS external
      ENVIRONMENT GBP_TEST_BACKEND=${backend} ${on_3_5})
  endforeach()
endfunction()

add_subdirectory(aes)
add_subdirectory(hashes)
add_subdirectory(mldsa)

add_executable(gbp_conformance_tests
  conformance/backends_test.cpp conformance/device_data_test.cpp conformance/suite_test.cpp)
target_link_libraries(gbp_conformance_tests PRIVATE gbp_testing gbp_registry gbp::openssl)
target_compile_definitions(gbp_conformance_tests PRIVATE GBP_WITH_OPENSSL)
gbp_test_backends(gbp_conformance_tests)
gbp_test(conformance COMMAND gbp_conformance_tests --test-suite=suite LABELS arithmetic)
foreach(backend IN ITEMS host host-mirrored fake cuda hip multibuffer openssl)
  gbp_test(conformance.${backend} COMMAND gbp_conformance_tests --test-suite=backends
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS external)
endforeach()
foreach(backend IN ITEMS fake cuda hip)
  gbp_test(device.${backend} COMMAND gbp_conformance_tests --test-suite=device
    ENVIRONMENT GBP_TEST_BACKEND=${backend} LABELS arithmetic)
endforeach()
if(GBP_MULTIBUFFER)
  target_sources(gbp_conformance_tests PRIVATE conformance/multibuffer_test.cpp)
  gbp_test(multibuffer COMMAND gbp_conformance_tests --test-suite=multibuffer LABELS external)
endif()

set(python "${Python3_EXECUTABLE}" -B)
set(checks "${CMAKE_CURRENT_SOURCE_DIR}/constant_time")
function(gbp_constant_time_test name compiler)
  gbp_test(constant_time.${name} COMMAND ${python} "${checks}/test_host.py" ${compiler}
    ENVIRONMENT ${launchers} LABELS external)
endfunction()
gbp_constant_time_test(gcc g++)
gbp_constant_time_test(clang clang++)
gbp_constant_time_test(clang-19 clang++-19)
if(GBP_CUDA)
  add_executable(gbp_secret_launches constant_time/leaks.cu constant_time/on_card.cpp)
  target_link_libraries(gbp_secret_launches PRIVATE gbp::cuda)
  target_compile_options(gbp_secret_launches PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O1>")
  gbp_test(constant_time.cuda
    COMMAND ${python} "${checks}/test_card.py" $<TARGET_FILE:gbp_secret_launches> LABELS external)
  # A kernel that another process preempts counts some more instructions.
  set_tests_properties(constant_time.cuda PROPERTIES RUN_SERIAL ON)
endif()

if(GBP_HIP)
  gbp_script_test(hip commands/test_hip.py GBP_TEST_LIBRARY=$<TARGET_FILE:gbp_hip>)
endif()

gbp_provider_module(gbp_faulty_provider "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${gbp_module_from_program}/faulty"
  "${CMAKE_CURRENT_SOURCE_DIR}/provider/faulty_exports.map"
  common/fake_runtime.cpp provider/faulty_device.cpp)
target_include_directories(gbp_faulty_provider PRIVATE common)
target_compile_options(gbp_faulty_provider PRIVATE -O1)

file(GLOB sources CONFIGURE_DEPENDS provider/*_test.cpp)
add_executable(gbp_provider_tests ${sources})
target_include_directories(gbp_provider_tests PRIVATE
  "${PROJECT_SOURCE_DIR}/adapters/openssl_provider")
target_link_libraries(gbp_provider_tests PRIVATE gbp_testing gbp_tls ${CMAKE_DL_LIBS})
# Programs still reach for an EC_KEY or an RSA.
target_compile_definitions(gbp_provider_tests PRIVATE OPENSSL_SUPPRESS_DEPRECATED)
add_dependencies(gbp_provider_tests gbp_provider gbp_faulty_provider)
set(compiler "CXX=${CMAKE_CXX_COMPILER}")
set(apart differential,faults,soak,threads,mldsa*)
set(soak_seconds_host 10)
set(soak_seconds_cuda 300)
foreach(backend IN ITEMS host cuda)
  set(chosen GBP_TEST_BACKEND=${backend})
  gbp_test(provider.${backend} COMMAND gbp_provider_tests --test-suite-exclude=fork,vectors,${apart}
    ENVIRONMENT ${chosen})
  gbp_test(provider.${backend}.faults COMMAND gbp_provider_tests --test-suite=faults
    ENVIRONMENT ${chosen})
  gbp_test(provider.${backend}.differential COMMAND gbp_provider_tests --test-suite=differential
    ENVIRONMENT ${chosen} LABELS arithmetic)
  gbp_test(provider.${backend}.threads COMMAND gbp_provider_tests --test-suite=threads
    ENVIRONMENT ${chosen} LABELS external)
  gbp_test(provider.${backend}.soak COMMAND gbp_provider_tests --test-suite=soak
    ENVIRONMENT ${chosen} GBP_TEST_SECONDS=${soak_seconds_${backend}} LABELS external)
  gbp_test(provider.${backend}.vectors COMMAND gbp_provider_tests --test-suite=vectors
    ENVIRONMENT ${chosen})
  gbp_test(provider.${backend}.fork COMMAND gbp_provider_tests --test-suite=fork
    ENVIRONMENT ${chosen} LABELS fork)
  gbp_script_test(openssl.${backend} commands/test_openssl.py ${chosen})
  gbp_script_test(setup.${backend} commands/test_setup.py ${chosen} ${compiler})

  # The same binaries with the newer library. Without its prefix, these report a skip.
  set(newer "GBP_TEST_OPENSSL=${GBP_OPENSSL35}/bin/openssl" ${on_3_5})
  if(NOT GBP_OPENSSL35)
    set(newer GBP_TEST_OPENSSL=/nonexistent ${on_3_5})
  endif()
  gbp_test(provider.${backend}.3.5 COMMAND gbp_provider_tests --test-suite-exclude=vectors,${apart}
    ENVIRONMENT ${chosen} ${newer} LABELS external)
  gbp_test(provider.${backend}.differential.3.5 COMMAND gbp_provider_tests --test-suite=differential
    ENVIRONMENT ${chosen} ${newer} LABELS external)
  gbp_test(provider.${backend}.vectors.3.5 COMMAND gbp_provider_tests --test-suite=vectors
    ENVIRONMENT ${chosen} ${newer} LABELS external)
  gbp_test(provider.${backend}.mldsa.3.5 COMMAND gbp_provider_tests --test-suite=mldsa,mldsa_stack
    ENVIRONMENT ${chosen} ${newer} LABELS external)
  gbp_test(provider.${backend}.mldsa.vectors.3.5 COMMAND gbp_provider_tests --test-suite=mldsa_vectors
    ENVIRONMENT ${chosen} ${newer} LABELS external)
  gbp_script_test(mldsa.${backend}.3.5 commands/test_mldsa.py ${chosen} ${newer})
  gbp_script_test(openssl.${backend}.3.5 commands/test_openssl.py ${chosen} ${newer})
  gbp_script_test(setup.${backend}.3.5 commands/test_setup.py ${chosen} ${compiler} ${newer})

  set(peer "GBP_TEST_PEER=${GBP_OPENSSL35}/bin/openssl")
  if(NOT GBP_OPENSSL35)
    set(peer GBP_TEST_PEER=/nonexistent)
  endif()
  gbp_script_test(mlkem.${backend} commands/test_mlkem.py ${chosen} ${peer})
  gbp_script_test(mlkem.${backend}.3.5 commands/test_mlkem.py ${chosen} ${peer} ${newer})
endforeach()

# A build for a newer OpenSSL needs no other for ML-DSA.
if(OPENSSL_VERSION VERSION_GREATER_EQUAL 3.5)
  gbp_test(provider.host.mldsa COMMAND gbp_provider_tests --test-suite=mldsa*)
endif()

foreach(backend IN ITEMS hip multibuffer)
  gbp_test(provider.${backend}.vectors COMMAND gbp_provider_tests --test-suite=vectors
    --test-case-exclude=$<$<STREQUAL:${backend},multibuffer>:*KEM*>
    ENVIRONMENT GBP_TEST_BACKEND=${backend})
endforeach()
gbp_script_test(commands.multibuffer commands/test_multibuffer.py GBP_TEST_BACKEND=multibuffer)

file(GLOB sources CONFIGURE_DEPENDS daemon/*_test.cpp)
add_executable(gbp_daemon_tests ${sources})
target_include_directories(gbp_daemon_tests PRIVATE provider)
target_link_libraries(gbp_daemon_tests PRIVATE gbp_testing gbpd_core gbp_host_kernels gbp_tls)
add_dependencies(gbp_daemon_tests gbp_provider)
gbp_test(daemon COMMAND gbp_daemon_tests --test-suite-exclude=fork,stack)
gbp_test(daemon.stack COMMAND gbp_daemon_tests --test-suite=stack LABELS external)
gbp_test(daemon.fork COMMAND gbp_daemon_tests --test-suite=fork LABELS fork)

# Runs a program against a real gbpd, which has its one card listed twice.
function(gbp_daemon_test name backend)
  gbp_test(${name} LABELS external ENVIRONMENT GBP_TEST_PROGRAM=$<TARGET_FILE:gbp_command>
    COMMAND ${python} "${PROJECT_SOURCE_DIR}/tests/commands/with_daemon.py" ${backend} 0,0 ${ARGN})
endfunction()
foreach(backend IN ITEMS host cuda hip multibuffer)
  gbp_daemon_test(conformance.daemon.${backend} ${backend}
    $<TARGET_FILE:gbp_conformance_tests> --test-suite=backends)
endforeach()
foreach(backend IN ITEMS host cuda)
  gbp_daemon_test(daemon.${backend}.vectors ${backend}
    $<TARGET_FILE:gbp_provider_tests> --test-suite=vectors)
  gbp_daemon_test(daemon.${backend}.mldsa.3.5 ${backend} env ${newer}
    $<TARGET_FILE:gbp_provider_tests> --test-suite=mldsa_stack,mldsa_vectors)
  gbp_script_test(gbpd.${backend} commands/test_gbpd.py GBP_TEST_BACKEND=${backend})
  gbp_script_test(servers.${backend} commands/test_servers.py GBP_TEST_BACKEND=${backend})
  gbp_script_test(nginx.${backend} nginx/test_module.py GBP_TEST_BACKEND=${backend})
endforeach()

# Every build defines a fuzzer's target, for the linters. One with AddressSanitizer builds and runs it.
# The fuzzer compiles the PARSERS again, to trace their branches, and those copies win when it links.
function(gbp_fuzzer name test source runs)
  cmake_parse_arguments(PARSE_ARGV 4 arg "" "" PARSERS)
  add_library(${name}_target OBJECT EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name}_target PUBLIC gbpd_core)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS MATCHES -fsanitize=address)
    list(TRANSFORM arg_PARSERS PREPEND "${PROJECT_SOURCE_DIR}/")
    add_executable(${name} ${arg_PARSERS})
    target_link_libraries(${name} PRIVATE ${name}_target)
    target_compile_options(${name}_target PUBLIC -fsanitize=fuzzer-no-link)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer LINKER:--allow-multiple-definition)
    gbp_test(${test} COMMAND ${name} -seed=1 -runs=${runs} -max_len=256)
  endif()
endfunction()
gbp_fuzzer(gbpd_fuzzer daemon.fuzz daemon/fuzz.cpp 30000 PARSERS apps/gbpd/client/command_processor.cpp)
gbp_fuzzer(gbpd_key_fuzzer daemon.fuzz_keys daemon/fuzz_keys.cpp 20000
  PARSERS adapters/held_keys/connection.cpp adapters/held_keys/record.cpp adapters/held_keys/reference.cpp
    apps/gbpd/keys/held_key.cpp apps/gbpd/keys/held_keys.cpp apps/gbpd/signing/cpu_signer.cpp)

add_executable(gbp_tls_proxy "${PROJECT_SOURCE_DIR}/examples/tls_proxy/main.cpp")
target_compile_features(gbp_tls_proxy PRIVATE cxx_std_20)
target_link_libraries(gbp_tls_proxy PRIVATE OpenSSL::SSL)
gbp_script_test(proxy commands/test_proxy.py GBP_TEST_PROXY=$<TARGET_FILE:gbp_tls_proxy>)

gbp_script_test(command commands/test_gbp.py)
gbp_script_test(command.3.5 commands/test_gbp.py ${newer})
gbp_script_test(run commands/test_run.py ${compiler})
gbp_script_test(run.3.5 commands/test_run.py ${compiler} ${newer})
gbp_script_test(stats commands/test_stats.py)
gbp_script_test(docs commands/test_docs.py)
gbp_script_test(guides commands/test_guides.py)
gbp_script_test(snippets commands/test_snippets.py "CXX=${CMAKE_CXX_COMPILER}"
  "GBP_TEST_BOOST=$<TARGET_PROPERTY:Boost::headers,INTERFACE_INCLUDE_DIRECTORIES>")
gbp_script_test(misuse misuse/test_misuse.py "CXX=${CMAKE_CXX_COMPILER}"
  "GBP_TEST_BOOST=$<TARGET_PROPERTY:Boost::headers,INTERFACE_INCLUDE_DIRECTORIES>")
if(GBP_BENCH)
  # That the benchmarks run, on the card or else the host, and find their outputs right.
  gbp_test(bench COMMAND gbp_bench "--benchmark_filter=^(kernel|bulk|multibuffer|request|lone|evp1|signer)/")
  gbp_test(bench.serving COMMAND gbp_bench
    "--benchmark_filter=^(daemon|handshake|resumed|overflow|parity/(x25519_derive|transfer|command/req)|open/x25519.*percent:120)")
endif()

add_subdirectory(signing)
add_subdirectory(keys)
add_subdirectory(remote)
add_subdirectory(monitoring)
add_subdirectory(adoption)
add_subdirectory(figures)
add_subdirectory(guest)
add_subdirectory(interface)
add_subdirectory(compatibility)
