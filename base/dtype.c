#include "base/dtype.h"

#include "base/fpmode.h"
#include "base/half.h"

#include <math.h>
#include <string.h>

const struct dtype_info dtypes[DTYPE_LIMIT] = {
    [RILL_BOOL] = {"bool", 1, KIND_BOOL},         [RILL_INT8] = {"int8", 1, KIND_SIGNED},
    [RILL_INT16] = {"int16", 2, KIND_SIGNED},     [RILL_INT32] = {"int32", 4, KIND_SIGNED},
    [RILL_INT64] = {"int64", 8, KIND_SIGNED},     [RILL_UINT8] = {"uint8", 1, KIND_UNSIGNED},
    [RILL_UINT16] = {"uint16", 2, KIND_UNSIGNED}, [RILL_UINT32] = {"uint32", 4, KIND_UNSIGNED},
    [RILL_UINT64] = {"uint64", 8, KIND_UNSIGNED}, [RILL_BFLOAT16] = {"bfloat16", 2, KIND_FLOAT},
    [RILL_FLOAT16] = {"float16", 2, KIND_FLOAT},  [RILL_FLOAT32] = {"float32", 4, KIND_FLOAT},
    [RILL_FLOAT64] = {"float64", 8, KIND_FLOAT},
};

static rill_dtype signed_of_size(size_t size)
{
    for (int dtype = 0; dtype < DTYPE_LIMIT; dtype++)
        if (dtypes[dtype].kind == KIND_SIGNED && dtypes[dtype].size == size)
            return dtype;
    return 0;
}

rill_dtype dtype_promote(rill_dtype a, rill_dtype b)
{
    if (a == b)
        return a;
    const struct dtype_info *x = &dtypes[a], *y = &dtypes[b];
    if (x->kind == y->kind)
        return x->size > y->size ? a : x->size < y->size ? b : 0;
    if ((x->kind | y->kind) != KIND_INTEGER)
        return 0;
    rill_dtype with_sign = x->kind == KIND_SIGNED ? a : b;
    size_t needed = 2 * (x->kind == KIND_SIGNED ? y : x)->size;
    return dtypes[with_sign].size >= needed ? with_sign : signed_of_size(needed);
}

bool dtype_holds(rill_dtype dtype, double value)
{
    unsigned kind = dtypes[dtype].kind;
    if (kind == KIND_FLOAT)
        return true;
    int bits = kind == KIND_BOOL ? 1 : 8 * (int)dtypes[dtype].size - (kind == KIND_SIGNED);
    double past = ldexp(1, bits);
    return value == trunc(value) && value < past && value >= (kind == KIND_SIGNED ? -past : 0);
}

static float rounded(rill_dtype dtype, double value)
{
    fpmode callers = fpmode_default();
    volatile double in = value; /* volatile keeps the rounding between the mode changes */
    volatile float out = dtype == RILL_FLOAT16    ? half_to_float(half_from_double(in))
                         : dtype == RILL_BFLOAT16 ? bfloat_to_float(bfloat_from_double(in))
                                                  : (float)in;
    fpmode_restore(callers);
    return out;
}

void dtype_encode(rill_dtype dtype, double value, void *element)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes come first");
    if (dtype == RILL_FLOAT64) {
        memcpy(element, &value, sizeof value);
    } else if (dtypes[dtype].kind == KIND_FLOAT) {
        float single = rounded(dtype, value);
        memcpy(element, &single, sizeof single);
    } else {
        uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        memcpy(element, &bits, dtypes[dtype].size);
    }
}
