# The scripts that measure, and that make the tables of docs/performance.md.
gbp_script_test(figures.tables test_tables.py)
if(GBP_BENCH AND GBP_CUDA AND GBP_MULTIBUFFER AND GBP_REMOTE)
  gbp_script_test(figures.rows test_rows.py GBP_TEST_BENCH=$<TARGET_FILE:gbp_bench>
    "GBP_OPENSSL35=${GBP_OPENSSL35}")
endif()
