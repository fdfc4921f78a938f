/* Element types. They carry TensorProto's numbers and the array API's names. */
#ifndef RILL_DTYPE_H
#define RILL_DTYPE_H

#include <rill/status.h>

RILL_BEGIN_DECLS

typedef enum rill_dtype {
    /* These compute. */
    RILL_BOOL = 10, /**< one byte; any value but 0 is true */
    RILL_INT8 = 6,
    RILL_INT16 = 5,
    RILL_INT32 = 3,
    RILL_INT64 = 9,
    RILL_UINT8 = 4,
    RILL_UINT16 = 17,
    RILL_UINT32 = 22,
    RILL_UINT64 = 23,
    RILL_FLOAT16 = 19,
    RILL_BFLOAT16 = 14,
    RILL_FLOAT32 = 1,
    RILL_FLOAT64 = 2,
    RILL_COMPLEX64 = 8, /**< the real part, and then the imaginary */
    RILL_COMPLEX128 = 18,
    /* These are stored, moved, compared for equality, printed and cast. */
    RILL_FLOAT8_E5M2 = 24,
    RILL_FLOAT8_E4M3FN = 25,
    RILL_FLOAT8_E4M3FNUZ = 26,
    RILL_FLOAT8_E4M3B11FNUZ = 27,
    RILL_FLOAT8_E5M2FNUZ = 28,
    RILL_INT4 = 29, /**< one byte, whose upper half is ignored */
    RILL_UINT4 = 30,
    RILL_QINT8 = 11, /**< the quantized types are integers, and store no scale */
    RILL_QUINT8 = 12,
    RILL_QINT16 = 15,
    RILL_QUINT16 = 16,
    RILL_QINT32 = 13,
    /* The same, but not cast. See objects.h for their elements. */
    RILL_STRING = 7,
    RILL_RESOURCE = 20,
    RILL_VARIANT = 21
} rill_dtype;

/** Each dtype is of one kind. They are bits, so that a set of kinds is their sum. */
enum {
    RILL_KIND_BOOL = 1,
    RILL_KIND_SIGNED = 2,
    RILL_KIND_UNSIGNED = 4,
    RILL_KIND_FLOAT = 8,
    RILL_KIND_COMPLEX = 16,
    RILL_KIND_FLOAT8 = 32,
    RILL_KIND_QUANTIZED = 64, /**< int4 and uint4 too */
    RILL_KIND_OBJECT = 128
};

/** Such as "float32"; NULL if it is no dtype. */
RILL_API const char *rill_dtype_name(rill_dtype dtype);

/** The bytes of one element; 0 if it is no dtype. */
RILL_API size_t rill_dtype_size(rill_dtype dtype);

/** Whether the dtype is of one of these kinds. */
RILL_API bool rill_isdtype(rill_dtype dtype, unsigned kinds);

/** What operands of these dtypes promote to; 0 for a pair that ops refuse. */
RILL_API rill_dtype rill_result_type(rill_dtype a, rill_dtype b);

/** Whether `from` promotes to `to`. */
RILL_API bool rill_can_cast(rill_dtype from, rill_dtype to);

typedef struct rill_float_info {
    int bits;
    rill_dtype dtype; /**< for a complex dtype, all this describes one part */
    double eps, max, min, smallest_normal;
} rill_float_info;

typedef struct rill_integer_info {
    int bits;
    int64_t min;
    uint64_t max;
} rill_integer_info;

/** The range of a float or complex dtype, and of an integer one. Any other is a failure. */
RILL_API rill_status rill_finfo(rill_dtype dtype, rill_float_info *info);
RILL_API rill_status rill_iinfo(rill_dtype dtype, rill_integer_info *info);

RILL_END_DECLS
#endif
