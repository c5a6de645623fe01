# Looks for Intel's crypto_mb, also under crypto_mb_ROOT. Sets gbp_crypto_mb_found, the default of
# GBP_MULTIBUFFER.

set(gbp_crypto_mb_hints ${crypto_mb_ROOT} $ENV{crypto_mb_ROOT})
find_path(GBP_CRYPTO_MB_INCLUDE_DIR crypto_mb/exp.h
  HINTS ${gbp_crypto_mb_hints} PATH_SUFFIXES include include/aggregator aggregator)
find_library(GBP_CRYPTO_MB_LIBRARY NAMES libcrypto_mb.a crypto_mb
  HINTS ${gbp_crypto_mb_hints} PATH_SUFFIXES lib lib/intel64 intel64)

if(GBP_CRYPTO_MB_INCLUDE_DIR AND GBP_CRYPTO_MB_LIBRARY)
  set(gbp_crypto_mb_found ON)
endif()
