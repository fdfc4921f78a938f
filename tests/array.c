#include "tests/array.h"

const struct type types[N_TYPES] = {
    {"bool", RILL_BOOL, 1, 'b'},
    {"int8", RILL_INT8, 1, 'i'},
    {"int16", RILL_INT16, 2, 'i'},
    {"int32", RILL_INT32, 4, 'i'},
    {"int64", RILL_INT64, 8, 'i'},
    {"uint8", RILL_UINT8, 1, 'u'},
    {"uint16", RILL_UINT16, 2, 'u'},
    {"uint32", RILL_UINT32, 4, 'u'},
    {"uint64", RILL_UINT64, 8, 'u'},
    {"float16", RILL_FLOAT16, 2, 'f', 11, 15},
    {"bfloat16", RILL_BFLOAT16, 2, 'f', 8, 127},
    {"float32", RILL_FLOAT32, 4, 'f', 24, 127},
    {"float64", RILL_FLOAT64, 8, 'f', 53, 1023},
};

const struct type *type_of(rill_dtype dtype)
{
    for (size_t i = 0; i < N_TYPES; i++)
        if (types[i].dtype == dtype)
            return &types[i];
    test_fail(__FILE__, __LINE__, "no dtype %d: %s", (int)dtype, rill_last_error());
}

/* ---- Numbers ---- */

static int exponent_of(const struct type *type, number value)
{
    return MAX(value == 0 ? INT32_MIN : ilogbl(value), 1 - type->exponents);
}

static number last_place(const struct type *type, number value)
{
    return ldexpl(1, exponent_of(type, value) + 1 - type->digits);
}

number round_to(const struct type *type, number value)
{
    if (type->kind == 'b')
        return value != 0;
    if (type->kind == 'f') {
        if (isfinite(value))
            value = nearbyintl(value / last_place(type, value)) * last_place(type, value);
        return fabsl(value) >= ldexpl(2, type->exponents) ? value * INFINITY : value;
    }
    number past = ldexpl(1, 8 * type->bytes - (type->kind == 'i'));
    return isnan(value)
               ? 0
               : fminl(fmaxl(truncl(value), type->kind == 'i' ? -past : 0), past - 1) + 0.0L;
}

uint64_t low_bits(number whole)
{
    return whole < 0 ? (uint64_t)(int64_t)whole : (uint64_t)whole;
}

number wrap_to(const struct type *type, uint64_t bits)
{
    int spare = 64 - 8 * type->bytes;
    return type->kind == 'i' ? (number)((int64_t)(bits << spare) >> spare)
                             : (number)(bits << spare >> spare);
}

static number decode(const struct type *type, uint64_t bits)
{
    if (type->kind != 'f')
        return wrap_to(type, bits);
    int fraction_bits = type->digits - 1, all_ones = 2 * type->exponents + 1;
    int biased = (int)(bits >> fraction_bits) & all_ones;
    number fraction = ldexpl((number)(bits & ((UINT64_C(1) << fraction_bits) - 1)), -fraction_bits);
    number size = biased < all_ones
                      ? ldexpl(fraction + (biased > 0), MAX(biased, 1) - type->exponents)
                  : fraction > 0 ? NAN
                                 : INFINITY;
    return bits >> (8 * type->bytes - 1) ? -size : size;
}

static uint64_t encode(const struct type *type, number value)
{
    if (type->kind != 'f')
        return low_bits(value);
    int fraction_bits = type->digits - 1;
    uint64_t sign = (uint64_t)(signbit(value) != 0) << (8 * type->bytes - 1);
    if (!isfinite(value))
        return sign | (uint64_t)(2 * type->exponents + 1) << fraction_bits |
               (uint64_t)(isnan(value) != 0) << (fraction_bits - 1);
    uint64_t biased = (uint64_t)(exponent_of(type, value) + type->exponents - 1);
    return sign | ((biased << fraction_bits) + (uint64_t)(fabsl(value) / last_place(type, value)));
}

/* ---- Arrays ---- */

static number *blocks[256];
static size_t n_blocks;

struct array array_new(const struct type *type, rill_shape shape)
{
    struct array array = {type, shape.rank, 1};
    for (size_t i = 0; i < shape.rank; i++)
        array.count *= (size_t)(array.dims[i] = shape.dims[i]);
    EXPECT(n_blocks < COUNT_OF(blocks));
    array.values = blocks[n_blocks++] = calloc(array.count + 1, sizeof(number));
    return array;
}

void arrays_clear(void)
{
    rill_scope_clear(s);
    while (n_blocks > 0)
        free(blocks[--n_blocks]);
}

struct array array_random(const struct type *type, rill_shape shape, uint64_t *seed, bool extremes)
{
    static const number special[] = {0,         -0.0L, 1,   -1,     INFINITY,
                                     -INFINITY, NAN,   0.5, 0x1p31, -0x1p63};
    struct array array = array_new(type, shape);
    for (size_t i = 0; i < array.count; i++) {
        size_t choice = extremes ? random_below(seed, 4) : 3;
        uint64_t bits = random_next(seed) >> (64 - 8 * type->bytes);
        number plain = (number)random_below(seed, 1 << 30) / (1 << 27) - 4;
        array.values[i] =
            round_to(type, type->kind == 'b' ? (number)(bits & 1)
                           : choice == 0     ? special[random_below(seed, COUNT_OF(special))]
                           : choice == 1     ? decode(type, bits)
                                             : plain);
    }
    return array;
}

number array_at(const struct array *array, const struct array *result, size_t index)
{
    size_t at = 0, step = 1;
    for (size_t i = 1; i <= array->rank; i++) {
        size_t size = (size_t)array->dims[array->rank - i],
               full = (size_t)result->dims[result->rank - i];
        at += index % full % size * step;
        index /= full;
        step *= size;
    }
    return array->values[at];
}

rill_tensor *array_upload(const struct array *array, uint64_t *seed)
{
    int64_t order[MOST_AXES] = {0}, stored[MOST_AXES] = {0}; /* axis i is stored as axis order[i] */
    size_t steps[MOST_AXES], size = (size_t)array->type->bytes, rank = array->rank;
    bool shuffles = seed && random_below(seed, 2);
    for (size_t i = 0; i < rank; i++) {
        size_t other = shuffles ? random_below(seed, i + 1) : i;
        order[i] = order[other];
        order[other] = (int64_t)i;
    }
    for (size_t i = 0; i < rank; i++)
        stored[order[i]] = array->dims[i];
    for (size_t i = rank, step = 1; i-- > 0; step *= (size_t)stored[i])
        steps[i] = step;
    char *bytes = calloc(array->count + 1, size);
    for (size_t index = 0; index < array->count; index++) {
        size_t at = 0;
        for (size_t i = rank, rest = index; i-- > 0; rest /= (size_t)array->dims[i])
            at += rest % (size_t)array->dims[i] * steps[order[i]];
        memcpy(bytes + at * size, &(uint64_t){encode(array->type, array->values[index])}, size);
    }
    rill_tensor *t =
        rill_from(s, array->type->dtype, (rill_shape){rank, stored}, bytes, array->count * size);
    free(bytes);
    return rill_permute_dims(s, t, (rill_axes){rank, order});
}

struct array array_download(rill_tensor *t)
{
    OK(rill_status_of(t));
    struct array array = array_new(type_of(rill_dtype_of(t)), rill_shape_of(t));
    size_t size = (size_t)array.type->bytes;
    char *bytes = calloc(array.count + 1, size);
    OK(rill_read(t, bytes, array.count * size));
    for (size_t i = 0; i < array.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + i * size, size);
        array.values[i] = decode(array.type, bits);
    }
    free(bytes);
    return array;
}

void expect_array(rill_tensor *t, const struct array *expected, double ulps, double absolute,
                  const char *what)
{
    struct array actual = array_download(t);
    const struct type *type = expected->type;
    EXPECT_THAT(actual.type == type, "%s gives %s, not %s", what, actual.type->name, type->name);
    EXPECT_THAT(actual.rank == expected->rank &&
                    !memcmp(actual.dims, expected->dims, sizeof actual.dims),
                "%s gives the wrong shape", what);
    for (size_t i = 0; i < actual.count; i++) {
        number got = actual.values[i], wanted = expected->values[i];
        bool right = got == wanted || (isnan(got) && isnan(wanted));
        if (type->kind == 'f' && ulps + absolute == 0)
            right &= isnan(got) || !signbit(got) == !signbit(wanted);
        else if (type->kind == 'f' && isfinite(wanted))
            right |= fabsl(got - wanted) <= ulps * last_place(type, wanted) + absolute;
        EXPECT_THAT(right, "%s on %s: element %zu of %zu is %.21Lg, not %.21Lg, in %s", what,
                    rill_device_description(rill_device_find(rt, test_device)), i, actual.count,
                    got, wanted, type->name);
    }
}

void expect_values(rill_tensor *t, const number expected[], size_t count, const char *file,
                   int line)
{
    expect_status(rill_eval(t), RILL_OK, "", file, line);
    const struct type *type = type_of(rill_dtype_of(t));
    size_t size = (size_t)type->bytes;
    char bytes[64 * sizeof(uint64_t)];
    EXPECT(count <= 64);
    expect_status(rill_read(t, bytes, count * size), RILL_OK, "", file, line);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + i * size, size);
        number actual = decode(type, bits);
        if (actual != expected[i] && !(isnan(actual) && isnan(expected[i])))
            test_fail(file, line, "element %zu is %.21Lg, not %.21Lg", i, actual, expected[i]);
    }
}

/* ---- Where a test runs ---- */

bool on_cpu(void)
{
    return !strcmp(test_device, "cpu");
}

const char *isa_of_variant(int variant)
{
    static const char *const isas[N_ISAS] = {NULL, "avx2", "baseline"};
    rill_runtime *trial =
        isas[variant] ? rill_runtime_new(RILL_OPTIONS(.workers = 1, .isa = isas[variant])) : NULL;
    bool exists = trial != NULL;
    OK(rill_runtime_free(trial));
    return exists ? isas[variant] : NULL;
}

void start_variant(int variant)
{
    start(RILL_OPTIONS(.workers = 3, .device = test_device, .strict = 1,
                       .isa = isa_of_variant(variant)));
}

bool in_sample(uint64_t *seed, size_t n)
{
    return random_below(seed, n) == 0 || on_cpu() || test_full;
}
