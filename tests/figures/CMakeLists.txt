# The scripts that make the tables and plots of docs/performance.md.
gbp_script_test(figures.tables test_tables.py)
gbp_script_test(figures.plots test_plots.py)
if(GBP_BENCH)
  gbp_script_test(figures.bench test_bench.py GBP_TEST_BENCH=$<TARGET_FILE:gbp_bench>
    GBP_TEST_HAS_CUDA=$<BOOL:${GBP_CUDA}> GBP_TEST_HAS_MULTIBUFFER=$<BOOL:${GBP_MULTIBUFFER}>
    "GBP_OPENSSL35=${GBP_OPENSSL35}")
endif()
