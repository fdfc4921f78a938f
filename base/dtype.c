#include "base/dtype.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Kernels only move objects, so any dtype of their size carries them. */
/* clang-format off */
#define ROW(dtype, name, size, kind, carrier, computed, ...) \
    [RILL_##dtype] = {#name, size, RILL_KIND_##kind, RILL_##carrier, RILL_##computed, __VA_ARGS__}
const struct dtype_info dtypes[DTYPE_LIMIT] = {
    /*  dtype       name        size kind       carrier     computed    digits bias  max */
    ROW(BOOL,       bool,       1,   BOOL,      BOOL,       BOOL,       1),
    ROW(INT8,       int8,       1,   SIGNED,    INT8,       INT8,       7),
    ROW(INT16,      int16,      2,   SIGNED,    INT16,      INT16,      15),
    ROW(INT32,      int32,      4,   SIGNED,    INT32,      INT32,      31),
    ROW(INT64,      int64,      8,   SIGNED,    INT64,      INT64,      63),
    ROW(UINT8,      uint8,      1,   UNSIGNED,  UINT8,      UINT8,      8),
    ROW(UINT16,     uint16,     2,   UNSIGNED,  UINT16,     UINT16,     16),
    ROW(UINT32,     uint32,     4,   UNSIGNED,  UINT32,     UINT32,     32),
    ROW(UINT64,     uint64,     8,   UNSIGNED,  UINT64,     UINT64,     64),
    ROW(FLOAT16,    float16,    2,   FLOAT,     FLOAT16,    FLOAT32,    11,    15,   65504),
    ROW(BFLOAT16,   bfloat16,   2,   FLOAT,     BFLOAT16,   FLOAT32,    8,     127,  0x1.fep127),
    ROW(FLOAT32,    float32,    4,   FLOAT,     FLOAT32,    FLOAT32,    24,    127,  FLT_MAX),
    ROW(FLOAT64,    float64,    8,   FLOAT,     FLOAT64,    FLOAT64,    53,    1023, DBL_MAX),
    ROW(COMPLEX64,  complex64,  8,   COMPLEX,   COMPLEX64,  COMPLEX64,  0),
    ROW(COMPLEX128, complex128, 16,  COMPLEX,   COMPLEX128, COMPLEX128, 0),
    ROW(INT4,       int4,       1,   QUANTIZED, INT4,       INT8,       3),
    ROW(UINT4,      uint4,      1,   QUANTIZED, UINT4,      UINT8,      4),
    ROW(QINT8,      qint8,      1,   QUANTIZED, INT8,       INT8,       7),
    ROW(QUINT8,     quint8,     1,   QUANTIZED, UINT8,      UINT8,      8),
    ROW(QINT16,     qint16,     2,   QUANTIZED, INT16,      INT16,      15),
    ROW(QUINT16,    quint16,    2,   QUANTIZED, UINT16,     UINT16,     16),
    ROW(QINT32,     qint32,     4,   QUANTIZED, INT32,      INT32,      31),
    ROW(STRING,     string,     16,  OBJECT,    COMPLEX128, COMPLEX128, 0),
    ROW(RESOURCE,   resource,   8,   OBJECT,    UINT64,     UINT64,     0),
    ROW(VARIANT,    variant,    16,  OBJECT,    COMPLEX128, COMPLEX128, 0),
#define FLOAT8(dtype, name, ...) ROW(dtype, name, 1, FLOAT8, dtype, FLOAT32, __VA_ARGS__)
    FLOAT8(FLOAT8_E5M2,        float8_e5m2,                             3,     15,   57344),
    FLOAT8(FLOAT8_E4M3FN,      float8_e4m3fn,                           4,     7,    448),
    FLOAT8(FLOAT8_E4M3FNUZ,    float8_e4m3fnuz,                         4,     8,    240),
    FLOAT8(FLOAT8_E4M3B11FNUZ, float8_e4m3b11fnuz,                      4,     11,   30),
    FLOAT8(FLOAT8_E5M2FNUZ,    float8_e5m2fnuz,                         3,     16,   57344),
};
/* clang-format on */

rill_dtype dtype_with(unsigned kind, size_t size)
{
    for (int dtype = 0; dtype < DTYPE_LIMIT; dtype++)
        if (dtypes[dtype].kind == kind && dtypes[dtype].size == size)
            return dtype;
    return 0;
}

rill_dtype dtype_promote(rill_dtype a, rill_dtype b)
{
    if (a == b)
        return a;
    const struct dtype_info *x = &dtypes[a], *y = &dtypes[b];
    if (x->kind == y->kind && x->kind & KIND_NUMBER)
        return x->size > y->size ? a : x->size < y->size ? b : 0;
    unsigned both = x->kind | y->kind;
    if (both != KIND_INTEGER && both != KIND_INEXACT)
        return 0;
    /* A signed or a complex dtype holds the other kind at twice its size. */
    unsigned wider = both & (RILL_KIND_SIGNED | KIND_COMPLEX);
    rill_dtype holder = x->kind == wider ? a : b;
    size_t needed = 2 * (x->kind == wider ? y : x)->size;
    return dtypes[holder].size >= needed ? holder : dtype_with(wider, needed);
}

static bool is_whole(rill_dtype dtype)
{
    return dtype_is(dtype, KIND_BITS | RILL_KIND_QUANTIZED);
}

static bool has_sign(rill_dtype dtype)
{
    return dtype_is(dtype_computed(dtype), RILL_KIND_SIGNED);
}

bool dtype_holds(rill_dtype dtype, double value)
{
    if (!is_whole(dtype))
        return dtype_is(dtype, KIND_PLAIN);
    double past = ldexp(1, dtypes[dtype].digits);
    return value == trunc(value) && value < past && value >= (has_sign(dtype) ? -past : 0);
}

/* ---- The public view of the table ---- */

const char *rill_dtype_name(rill_dtype dtype)
{
    return dtype_is_valid(dtype) ? dtypes[dtype].name : NULL;
}

size_t rill_dtype_size(rill_dtype dtype)
{
    return dtype_is_valid(dtype) ? dtypes[dtype].size : 0;
}

bool rill_isdtype(rill_dtype dtype, unsigned kinds)
{
    return dtype_is_valid(dtype) && dtype_is(dtype, kinds);
}

rill_dtype rill_result_type(rill_dtype a, rill_dtype b)
{
    return dtype_is_valid(a) && dtype_is_valid(b) ? dtype_promote(a, b) : 0;
}

bool rill_can_cast(rill_dtype from, rill_dtype to)
{
    return to && rill_result_type(from, to) == to;
}

static rill_status refuse(const char *function, rill_dtype dtype, const void *info)
{
    if (!info)
        return rill_fail(RILL_ERR_INVALID, "%s: `info` is NULL", function);
    return rill_fail(RILL_ERR_INVALID, "%s does not describe %s (%d)", function,
                     dtype_is_valid(dtype) ? dtypes[dtype].name : "an unknown dtype", (int)dtype);
}

rill_status rill_finfo(rill_dtype dtype, rill_float_info *info)
{
    if (!info || !rill_isdtype(dtype, KIND_INEXACT | RILL_KIND_FLOAT8))
        return refuse(__func__, dtype, info);
    const struct dtype_info *real = &dtypes[dtype_real(dtype)];
    *info = (rill_float_info){
        .bits = 8 * (int)real->size,
        .dtype = dtype_real(dtype),
        .eps = ldexp(1, 1 - real->digits),
        .max = real->max,
        .min = -real->max,
        .smallest_normal = ldexp(1, 1 - real->bias),
    };
    return RILL_OK;
}

rill_status rill_iinfo(rill_dtype dtype, rill_integer_info *info)
{
    if (!info || !rill_isdtype(dtype, KIND_INTEGER | RILL_KIND_QUANTIZED))
        return refuse(__func__, dtype, info);
    uint64_t max = UINT64_MAX >> (64 - dtypes[dtype].digits);
    *info = (rill_integer_info){dtypes[dtype].digits + has_sign(dtype),
                                has_sign(dtype) ? -(int64_t)max - 1 : 0, max};
    return RILL_OK;
}
