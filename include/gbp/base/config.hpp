// What differs between a host compiler, nvcc and hipcc.
#pragma once

#include <bit>

// GBP_HD marks a function that runs on the host and on a GPU. GBP_HD_CALLED marks a long one
// outside any inner loop, of which a GPU keeps one copy. Pass it values: a reference would put them
// in memory.
#if defined(__CUDACC__) || defined(__HIP__)
#define GBP_HD_CALLED __attribute__((host)) __attribute__((device)) __attribute__((noinline)) inline
#define GBP_HD __attribute__((host)) __attribute__((device)) __attribute__((always_inline)) inline
#else
#define GBP_HD_CALLED inline
#define GBP_HD inline
#endif

// Each routine in NVIDIA's own instructions has a portable twin, which the host and HIP use. The
// build option GBP_PORTABLE_ARITHMETIC has an NVIDIA card run the twins.
#if defined(__CUDA_ARCH__) && !defined(GBP_PORTABLE_ARITHMETIC)
#define GBP_PTX
#endif

// GPU code keeps an array in registers only if every loop over it is unrolled.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define GBP_UNROLL _Pragma("unroll")
#define GBP_PRAGMA(text) _Pragma(#text)
#define GBP_UNROLL_BY(count) GBP_PRAGMA(unroll count)
#define GBP_NO_UNROLL _Pragma("unroll 1")
#else
#define GBP_UNROLL
#define GBP_UNROLL_BY(count)
#define GBP_NO_UNROLL
#endif

// For a short loop that the host's speed depends on too: of up to 8 rounds, and of up to 16.
#if defined(__CUDACC__) || defined(__HIP__)
#define GBP_UNROLL_EVERYWHERE GBP_UNROLL
#define GBP_UNROLL_FULLY GBP_UNROLL
#else
#define GBP_UNROLL_EVERYWHERE _Pragma("GCC unroll 8")
#define GBP_UNROLL_FULLY _Pragma("GCC unroll 16")
#endif

// A bound that the host's arithmetic would survive but a GPU's would not. Only gbp's tests check
// it, as that branches on secrets.
#ifdef GBP_CHECK_BOUNDS
#define GBP_BOUND(...) ((__VA_ARGS__) ? void() : __builtin_trap())
#else
#define GBP_BOUND(...) void()
#endif

// A compiler announces a sanitizer with a macro, or as a feature.
#ifdef __has_feature
#define GBP_HAS_FEATURE(name) __has_feature(name)
#else
#define GBP_HAS_FEATURE(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || GBP_HAS_FEATURE(address_sanitizer)
#define GBP_ADDRESS_SANITIZER
#endif

#define GBP_EXPORT __attribute__((visibility("default")))

static_assert(std::endian::native == std::endian::little,
              "gbp copies records between the host and little-endian GPUs without converting them");
