/* Making loops from a table whose rows are X(opcode, dtypes, form, expression). The expression is
 * in the operands a, b and c. OP_LOOPS defines the loops, and OP_ENTRIES lists them. */
#ifndef KERNELS_CPU_SIMD_LOOPS_H
#define KERNELS_CPU_SIMD_LOOPS_H

#include "kernels/cpu/simd/types.h"

/* Each form gives the result's type, and reads the operands. */
/* clang-format off */
#define UNARY_RESULT(T) T
#define BINARY_RESULT(T) T
#define SELECT_RESULT(T) T
#define TEST_RESULT(T) BOOL_T
#define COMPARE_RESULT(T) BOOL_T
#define UNARY(T) const T a = ((const T *)first)[i]
#define BINARY(T) UNARY(T), b = ((const T *)second)[i]
#define TEST(T) UNARY(T)
#define COMPARE(T) BINARY(T)
#define SELECT(T) UNARY(BOOL_T); const T b = ((const T *)second)[i], c = ((const T *)third)[i]

#define LOOP(name, Result, operands, expression) \
    static void name(void *out, const void *first, const void *second, const void *third, size_t n) \
    { \
        (void)second, (void)third; \
        SIMD for (size_t i = 0; i < n; i++) { \
            operands; \
            ((Result *)out)[i] = (Result)(expression); \
        } \
    }

#define OP_LOOP(dtype, op, form, expression) \
    LOOP(op##_##dtype, form##_RESULT(dtype##_T), form(dtype##_T), expression)
#define OP_LOOPS(op, list, form, expression) list(OP_LOOP, op, form, expression)
#define OP_ENTRY(dtype, op) [RILL_OP_##op][RILL_##dtype] = op##_##dtype,
#define OP_ENTRIES(op, list, form, expression) list(OP_ENTRY, op)

/* The same for rows X(to, from, expression), where `from` is a list of dtypes. */
#define CAST_LOOP(from, to, expression) LOOP(from##_TO_##to, to##_T, UNARY(from##_T), expression)
#define CAST_LOOPS(to, list, expression) list(CAST_LOOP, to, expression)
#define CAST_ENTRY(from, to) [RILL_##from][RILL_##to] = from##_TO_##to,
#define CAST_ENTRIES(to, list, expression) list(CAST_ENTRY, to)
/* clang-format on */

#endif
