/* Operands for `rill check`, and comparing its results. */
#include "tools/check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rill_tensor *delivered(struct trial *t, rill_tensor *x, rill_dtype dtype)
{
    x = rill_astype(t->host, x, dtype);
    rill_start(x); /* or it would be fused into what is being checked */
    return rill_to(t->s, x, t->device);
}

#define VECTOR(scope, dtype, array) \
    rill_from(scope, dtype, RILL_SHAPE(COUNT_OF(array)), array, sizeof(array))

/* Denormals are left out, since a device may flush them. */
static rill_tensor *specials(struct trial *t)
{
    /* clang-format off */
    static const int64_t integers[] = {
        0, 1, -1, 2, -2, 3, 5, -7, 8, 15, 16, 31, 32, 63, 64, 100, INT8_MAX, INT8_MIN, 2049,
        INT16_MAX, INT16_MIN, 65520, 0x1010001, INT32_MAX, INT32_MIN, 0x101000000000001, INT64_MAX,
        INT64_MIN};
    static const double reals[] = {
        0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 2, 3, -3, 0.1, -0.7, 0.99, 1.00390625, 3e-6, -1e-4,
        7.25, -30, 70, 128, -129, 255.5, 65519, 65520, 0x1p31, -0x1p33, 0x1p63, 1e30, INFINITY,
        -INFINITY, NAN};
    static const double parts[] = {0, -0.0, 1, -1, 0.3, -2.5, 1e-3, 30, INFINITY, -INFINITY, NAN};
    /* clang-format on */
    rill_scope *s = t->host;
    if (rill_isdtype(t->dtype, RILL_KIND_FLOAT))
        return VECTOR(s, RILL_FLOAT64, reals);
    if (!rill_isdtype(t->dtype, RILL_KIND_COMPLEX))
        return VECTOR(s, RILL_INT64, integers);
    rill_tensor *x = VECTOR(s, RILL_FLOAT64, parts);
    return rill_reshape(s, rill_complex(s, rill_expand_dims(s, x, 1), x), RILL_SHAPE(-1));
}

rill_tensor *values_special(struct trial *t)
{
    return delivered(t, specials(t), t->dtype);
}

static rill_tensor *uniform(struct trial *t, rill_shape shape, double low, double high)
{
    rill_scope *s = t->host;
    rill_tensor *x = rill_random_uniform(s, &t->stream, RILL_FLOAT64, shape);
    return rill_add(s, rill_multiply(s, x, rill_scalar(s, high - low)), rill_scalar(s, low));
}

/* Integers are odd and of any size instead, so that totals wrap and products never reach zero. */
rill_tensor *values_between(struct trial *t, rill_shape shape, double low, double high)
{
    rill_scope *s = t->host;
    rill_tensor *x = uniform(t, shape, low, high);
    if (rill_isdtype(t->dtype, RILL_KIND_COMPLEX))
        x = rill_complex(s, x, uniform(t, shape, (low - high) / 2, (high - low) / 2));
    else if (t->dtype == RILL_BOOL)
        x = rill_greater(s, uniform(t, shape, 0, 1), rill_scalar(s, 0.1));
    else if (!rill_isdtype(t->dtype, RILL_KIND_FLOAT))
        x = rill_bitwise_or(s, rill_random_bits(s, &t->stream, shape), rill_scalar(s, 1));
    return delivered(t, x, t->dtype);
}

/* Special values grow rarer with the size, so that some rows have none. */
rill_tensor *values_mixed(struct trial *t, rill_shape shape)
{
    rill_scope *s = t->host;
    int64_t count = rill_shape_count(shape);
    rill_tensor *odd = rill_astype(s, specials(t), t->dtype);
    rill_tensor *picks =
        rill_random_integers(s, &t->stream, RILL_INT64, RILL_SHAPE(count), 0, rill_dim(odd, 0));
    odd = rill_reshape(s, rill_take(s, odd, picks, 0), shape);
    rill_tensor *plain = rill_random_integers(s, &t->stream, RILL_INT64, shape, -100, 100);
    rill_tensor *is_odd = rill_less(s, uniform(t, shape, 0, (double)count), rill_scalar(s, 60));
    return delivered(t, rill_where(s, is_odd, odd, rill_astype(s, plain, t->dtype)), t->dtype);
}

rill_tensor *values_indices(struct trial *t, rill_shape shape, int64_t extent)
{
    return delivered(t,
                     rill_random_integers(t->host, &t->stream, RILL_INT64, shape, -extent, extent),
                     RILL_INT64);
}

/* ---- Comparing ---- */

static double error_of(const double a[2], const double b[2], const struct check_case *c,
                       const rill_float_info *info)
{
    double size = fmax(c->floor, info->smallest_normal / info->eps), gap = 0;
    for (int i = 0; i < 2; i++) {
        /* Beside a NaN, C often leaves the sign of an infinity open. */
        if ((isnan(a[i]) && isnan(b[i])) || (isinf(a[i]) && isinf(b[i]) && isnan(b[!i])))
            continue;
        if (a[i] == b[i] ? !c->tolerance && !signbit(a[i]) != !signbit(b[i])
                         : !isfinite(a[i]) || !isfinite(b[i]))
            return INFINITY;
        if (isfinite(b[i])) {
            size = fmax(size, fabs(b[i]));
            gap = fmax(gap, fabs(a[i] - b[i]));
        }
    }
    /* A 16-bit float is computed in float32, so only its rounding may differ. */
    return gap / size / info->eps * (info->bits == 16 && c->tolerance ? c->tolerance / 2 : 1);
}

static void compare_floats(const double *a, const double *b, size_t n, rill_dtype dtype,
                           const struct check_case *c, struct difference *worst)
{
    rill_float_info info;
    rill_finfo(dtype, &info);
    for (size_t i = 0; i < n; i++, a += 2, b += 2) {
        double error = error_of(a, b, c, &info);
        if (error <= worst->error)
            continue;
        worst->error = error;
        if (rill_isdtype(dtype, RILL_KIND_COMPLEX))
            snprintf(worst->where, sizeof worst->where,
                     "element %zu is %.17g%+.17gi, not %.17g%+.17gi", i, a[0], a[1], b[0], b[1]);
        else
            snprintf(worst->where, sizeof worst->where, "element %zu is %.17g, not %.17g", i, *a,
                     *b);
    }
}

static void compare_integers(const long long *a, const long long *b, size_t n,
                             struct difference *worst)
{
    for (size_t i = 0; i < n && !worst->error; i++) {
        if (a[i] == b[i])
            continue;
        worst->error = INFINITY;
        snprintf(worst->where, sizeof worst->where, "element %zu is %lld, not %lld", i, a[i], b[i]);
    }
}

rill_status values_compare(rill_scope *host, rill_tensor *actual, rill_tensor *expected,
                           const struct check_case *c, struct difference *worst)
{
    rill_dtype dtype = rill_dtype_of(expected);
    bool inexact = rill_isdtype(dtype, RILL_KIND_FLOAT | RILL_KIND_COMPLEX);
    rill_dtype wide = inexact ? RILL_COMPLEX128 : RILL_INT64;
    size_t n = (size_t)rill_shape_count(rill_shape_of(expected)), bytes = n * rill_dtype_size(wide);
    void *a = malloc(bytes), *b = malloc(bytes);
    *worst = (struct difference){0};
    rill_status status = a && b ? rill_read(rill_astype(host, expected, wide), b, bytes)
                                : rill_fail(RILL_ERR_MEMORY, "there is no memory to compare in");
    if (!status) {
        actual = rill_to(host, actual, rill_device_of(expected));
        status = rill_read(rill_astype(host, actual, wide), a, bytes);
    }
    if (a && b && !status && inexact)
        compare_floats(a, b, n, dtype, c, worst);
    else if (a && b && !status)
        compare_integers(a, b, n, worst);
    free(a);
    free(b);
    return status;
}
