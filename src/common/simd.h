/*
 * Plain loops that the compiler vectorizes. Each is built for several generations of processor, and
 * the loader picks one.
 */
#ifndef CACHEMGR_SIMD_H
#define CACHEMGR_SIMD_H

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORIZED __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define VECTORIZED
#endif

#endif
