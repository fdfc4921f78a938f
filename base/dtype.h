/* What each dtype is, and how two of them combine. */
#ifndef BASE_DTYPE_H
#define BASE_DTYPE_H

#include <rill/dtype.h>
#include <stdbool.h>
#include <stddef.h>

enum { DTYPE_LIMIT = RILL_UINT64 + 1 };

/* Kinds are bits, so that an op can name a set of them. */
enum {
    KIND_BOOL = 1,
    KIND_SIGNED = 2,
    KIND_UNSIGNED = 4,
    KIND_FLOAT = 8,
    KIND_INTEGER = KIND_SIGNED | KIND_UNSIGNED,
    KIND_NUMBER = KIND_INTEGER | KIND_FLOAT,
    KIND_ANY = KIND_NUMBER | KIND_BOOL
};

struct dtype_info {
    const char *name;
    size_t size;
    unsigned kind;
};

extern const struct dtype_info dtypes[DTYPE_LIMIT];

static inline bool dtype_is_valid(rill_dtype dtype)
{
    return (unsigned)dtype < DTYPE_LIMIT && dtypes[dtype].name;
}

/* The dtype that arithmetic is done in: 16-bit floats are only stored. */
static inline rill_dtype dtype_computed(rill_dtype dtype)
{
    return dtype == RILL_FLOAT16 || dtype == RILL_BFLOAT16 ? RILL_FLOAT32 : dtype;
}

/* The array API's promotion; 0 for a pair that it leaves open. */
rill_dtype dtype_promote(rill_dtype a, rill_dtype b);

/* Whether `value` is one of an integer or bool dtype's values. Floats take any, by rounding. */
bool dtype_holds(rill_dtype dtype, double value);

/* Round `value`, which `dtype` holds, to it, and store that as one dtype_computed() element. */
void dtype_encode(rill_dtype dtype, double value, void *element);

#endif
