# gbp-gateway and gbpd --upstream.
if(NOT GBP_REMOTE)
  gbp_test(remote LABELS external COMMAND sh -c "echo 'skipped: built without gRPC' && exit 77")
  return()
endif()

gbp_script_test(remote.fleet test_fleet.py)
gbp_script_test(remote.gateway test_gateway.py)
if(GBP_BENCH)
  gbp_test(bench.remote COMMAND gbp_bench --benchmark_filter=^remote/ LABELS external)
endif()
