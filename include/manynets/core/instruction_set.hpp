// What the compiler targets. MANYNETS_PACK_BYTES is the width of a register, or 0 for one number.
// Define MANYNETS_SCALAR or MANYNETS_EMULATE_16_LANES to overrule the target's width.
#pragma once

#if defined(MANYNETS_SCALAR)
#define MANYNETS_PACKS scalar
#define MANYNETS_PACK_BYTES 0
#elif defined(MANYNETS_EMULATE_16_LANES)
#define MANYNETS_PACKS emulated
#define MANYNETS_PACK_BYTES 64
#elif defined(__AVX512F__) && defined(__AVX512DQ__)
#define MANYNETS_PACKS avx512
#define MANYNETS_PACK_BYTES 64
#define MANYNETS_AVX512
#elif defined(__AVX2__) && defined(__FMA__)
#define MANYNETS_PACKS avx2
#define MANYNETS_PACK_BYTES 32
#define MANYNETS_AVX2
#elif defined(__SSE2__)
#define MANYNETS_PACKS sse2
#define MANYNETS_PACK_BYTES 16
#define MANYNETS_SSE2
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define MANYNETS_PACKS neon
#define MANYNETS_PACK_BYTES 16
#define MANYNETS_NEON
#else
#define MANYNETS_PACKS scalar
#define MANYNETS_PACK_BYTES 0
#endif

// The newest vector instructions that the compiler may use, where the packs' name does not say so.
#if defined(__AVX512FP16__)
#define MANYNETS_NEWEST _fp16
#elif defined(__AVX512VBMI__)
#define MANYNETS_NEWEST _vbmi
#elif defined(MANYNETS_AVX512) || (defined(MANYNETS_AVX2) && !defined(__AVX512F__))
#define MANYNETS_NEWEST
#elif defined(__AVX512F__)
#define MANYNETS_NEWEST _avx512
#elif defined(__AVX2__)
#define MANYNETS_NEWEST _avx2
#elif defined(__AVX__)
#define MANYNETS_NEWEST _avx
#elif defined(__SSE4_2__)
#define MANYNETS_NEWEST _sse42
#elif defined(__SSE4_1__)
#define MANYNETS_NEWEST _sse41
#elif defined(__SSSE3__)
#define MANYNETS_NEWEST _ssse3
#elif defined(__SSE3__)
#define MANYNETS_NEWEST _sse3
#elif defined(__ARM_FEATURE_SVE2)
#define MANYNETS_NEWEST _sve2
#elif defined(__ARM_FEATURE_SVE)
#define MANYNETS_NEWEST _sve
#else
#define MANYNETS_NEWEST
#endif

// Its multiply-adds and divisions, which also decide the rounding.
#if defined(__FMA4__) && defined(__FMA__)
#define MANYNETS_FUSED _fma_fma4
#elif defined(__FMA4__)
#define MANYNETS_FUSED _fma4
#elif defined(__FMA__) && !defined(MANYNETS_AVX2) && !defined(MANYNETS_AVX512)
#define MANYNETS_FUSED _fma
#elif defined(MANYNETS_AVX512) && defined(__SSE4A__)
#define MANYNETS_FUSED _amd
#define MANYNETS_QUICK_DIVIDER  // AMD's beats an estimate with a step of Newton's method
#else
#define MANYNETS_FUSED
#endif

// An inline namespace, such as avx2 or sse2_avx_fma, so that code built for two instruction sets
// never shares an inline function of ours.
#define MANYNETS_JOIN_(a, b, c) a##b##c
#define MANYNETS_JOIN(a, b, c) MANYNETS_JOIN_(a, b, c)
#define MANYNETS_ISA MANYNETS_JOIN(MANYNETS_PACKS, MANYNETS_NEWEST, MANYNETS_FUSED)

// A GPU's thread holds one number. The namespace stays the host's, so that both of nvcc's passes
// give a kernel one name, and a .cu file shares our types with the files around it.
#if defined(__CUDA_ARCH__)
#undef MANYNETS_PACK_BYTES
#define MANYNETS_PACK_BYTES 0
#endif
