/* What each dtype is, and how two of them combine. */
#ifndef BASE_DTYPE_H
#define BASE_DTYPE_H

#include <rill/dtype.h>

enum { DTYPE_LIMIT = RILL_UINT4 + 1, LARGEST_ELEMENT = 16 };

/* The sets of kinds that ops accept. */
enum {
    KIND_BOOL = RILL_KIND_BOOL,
    KIND_FLOAT = RILL_KIND_FLOAT,
    KIND_COMPLEX = RILL_KIND_COMPLEX,
    KIND_OBJECT = RILL_KIND_OBJECT,
    KIND_INTEGER = RILL_KIND_SIGNED | RILL_KIND_UNSIGNED,
    KIND_BITS = KIND_BOOL | KIND_INTEGER,
    KIND_REAL = KIND_INTEGER | KIND_FLOAT,
    KIND_ORDERED = KIND_BOOL | KIND_REAL,
    KIND_INEXACT = KIND_FLOAT | KIND_COMPLEX,
    KIND_NUMBER = KIND_REAL | KIND_COMPLEX,
    KIND_COMPUTING = KIND_BOOL | KIND_NUMBER,
    KIND_WHOLE = KIND_INTEGER | RILL_KIND_QUANTIZED,
    KIND_CODE = KIND_WHOLE | RILL_KIND_FLOAT8, /* what a value may be quantized to */
    KIND_PLAIN = KIND_COMPUTING | RILL_KIND_FLOAT8 | RILL_KIND_QUANTIZED,
    KIND_ANY = KIND_PLAIN | RILL_KIND_OBJECT
};

struct dtype_info {
    const char *name;
    size_t size;
    unsigned kind;
    rill_dtype carrier;  /* what a kernel loads and stores it as */
    rill_dtype computed; /* what a kernel does arithmetic on it in */
    int digits;          /* of an integer, without its sign; of a float, with its leading 1 */
    int bias;            /* of a float's exponent */
    double max;          /* of a float */
};

extern const struct dtype_info dtypes[DTYPE_LIMIT];

static inline bool dtype_is_valid(rill_dtype dtype)
{
    return (unsigned)dtype < DTYPE_LIMIT && dtypes[dtype].name;
}

static inline bool dtype_is(rill_dtype dtype, unsigned kinds)
{
    return dtypes[dtype].kind & kinds;
}

static inline rill_dtype dtype_computed(rill_dtype dtype)
{
    return dtypes[dtype].computed;
}

/* The dtype of a complex one's parts; any other is its own. */
static inline rill_dtype dtype_real(rill_dtype dtype)
{
    return dtype == RILL_COMPLEX64 ? RILL_FLOAT32 : dtype == RILL_COMPLEX128 ? RILL_FLOAT64 : dtype;
}

/* The dtype of one kind that has this size; 0 if there is none. */
rill_dtype dtype_with(unsigned kind, size_t size);

/* The array API's promotion; 0 for a pair that it leaves open. */
rill_dtype dtype_promote(rill_dtype a, rill_dtype b);

/* Whether `value` is one of the dtype's values. Floats take any, by rounding, and objects none. */
bool dtype_holds(rill_dtype dtype, double value);

#endif
