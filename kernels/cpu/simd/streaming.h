/* Storing without reading the line into the cache first. See move_loops.end_streaming. */
#ifndef KERNELS_CPU_SIMD_STREAMING_H
#define KERNELS_CPU_SIMD_STREAMING_H

#include "base/util.h"
#include "kernels/cpu/simd/types.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* `out` is aligned. */
static ALWAYS_INLINE void stream_vector(void *out, const void *in)
{
#if VECTOR == 64
    _mm512_stream_si512(out, _mm512_loadu_si512(in));
#elif VECTOR == 32
    _mm256_stream_si256(out, _mm256_loadu_si256(in));
#elif defined(__x86_64__)
    _mm_stream_si128(out, _mm_loadu_si128(in));
#else
    memcpy(out, in, VECTOR);
#endif
}

#endif
