/* What the vector loops share: the lists of element types that they are instantiated for. */
#ifndef KERNELS_CPU_SIMD_TYPES_H
#define KERNELS_CPU_SIMD_TYPES_H

#include "kernels/cpu/simd.h"

/* A loop that must be vectorised: its iterations are independent. */
#ifdef SIMD_ISA
#define SIMD _Pragma("omp simd")
#else
#define SIMD
#endif

/* The bytes in a vector, and the names in <immintrin.h> for the wide ones. */
#if defined(__AVX512F__)
#define VECTOR 64
#define INTRINSIC(name, suffix) _mm512_##name##_##suffix
#elif defined(__AVX2__)
#define VECTOR 32
#define INTRINSIC(name, suffix) _mm256_##name##_##suffix
#else
#define VECTOR 16
#endif

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

#define LANES_OF(T) (VECTOR / sizeof(T))
#define UNROLLED _Pragma("GCC unroll 16")

#define JOINED(a, b) a##_##b
#define JOIN(a, b) JOINED(a, b)
#define FOR_THIS_ISA(name) JOIN(name, SIMD_ISA)

/* Each dtype's C type is its name with _T. */
typedef uint8_t BOOL_T, UINT8_T;
typedef uint16_t UINT16_T, FLOAT16_T, BFLOAT16_T;
typedef uint32_t UINT32_T;
typedef uint64_t UINT64_T;
typedef int8_t INT8_T;
typedef int16_t INT16_T;
typedef int32_t INT32_T;
typedef int64_t INT64_T;
typedef float FLOAT32_T;
typedef double FLOAT64_T;
typedef float _Complex COMPLEX64_T;
typedef double _Complex COMPLEX128_T;

/* Each list calls X(dtype, ...) for its members. */
/* clang-format off */
#define BOOLS(X, ...) X(BOOL, __VA_ARGS__)
#define SIGNED(X, ...) \
    X(INT8, __VA_ARGS__) X(INT16, __VA_ARGS__) X(INT32, __VA_ARGS__) X(INT64, __VA_ARGS__)
#define UNSIGNED(X, ...) \
    X(UINT8, __VA_ARGS__) X(UINT16, __VA_ARGS__) X(UINT32, __VA_ARGS__) X(UINT64, __VA_ARGS__)
#define FLOATS(X, ...) X(FLOAT32, __VA_ARGS__) X(FLOAT64, __VA_ARGS__)
#define COMPLEXES(X, ...) X(COMPLEX64, __VA_ARGS__) X(COMPLEX128, __VA_ARGS__)
#define INTEGERS(X, ...) SIGNED(X, __VA_ARGS__) UNSIGNED(X, __VA_ARGS__)
#define NUMBERS(X, ...) INTEGERS(X, __VA_ARGS__) FLOATS(X, __VA_ARGS__)
#define BITS(X, ...) BOOLS(X, __VA_ARGS__) INTEGERS(X, __VA_ARGS__)
#define COMPUTED(X, ...) BOOLS(X, __VA_ARGS__) NUMBERS(X, __VA_ARGS__)
/* clang-format on */

/* The signed integer of a dtype's size. */
/* clang-format off */
#define WORD_OF(dtype) \
    __typeof__(_Generic((char(*)[sizeof(dtype##_T)])0, char(*)[1]: (int8_t)0, char(*)[2]: (int16_t)0, \
                        char(*)[4]: (int32_t)0, default: (int64_t)0))
/* clang-format on */

/* Both pass a NaN on. */
#define IS_NAN(x) __builtin_isnan(_Generic((x), float : (x), double : (x), default : 0.0F))
#define LARGER(a, b) (((b) > (a)) | IS_NAN(b) ? (b) : (a))
#define SMALLER(a, b) (((b) < (a)) | IS_NAN(b) ? (b) : (a))

#endif
