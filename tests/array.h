/* A plain reference for tensors. Every value of every dtype fits a long double exactly, and nothing
 * here shares code with the library. */
#ifndef TESTS_ARRAY_H
#define TESTS_ARRAY_H

#include "tests/test.h"

#include <math.h>

typedef long double number;

struct type {
    const char *name;
    rill_dtype dtype;
    int bytes;
    char kind;             /* 'b', 'i', 'u' or 'f' */
    int digits, exponents; /* of a float: significant bits, and the largest exponent */
};

enum { N_TYPES = 13, MOST_AXES = 6 };
extern const struct type types[N_TYPES];
const struct type *type_of(rill_dtype dtype);

/* As a cast would: floats round to nearest, and integers saturate. */
number round_to(const struct type *type, number value);
number wrap_to(const struct type *type, uint64_t bits);
uint64_t low_bits(number whole);

struct array {
    const struct type *type;
    size_t rank, count;
    int64_t dims[MOST_AXES];
    number *values; /* row-major; lasts until arrays_clear() */
};

struct array array_new(const struct type *type, rill_shape shape);
void arrays_clear(void);

/* With `extremes`, NaN, infinities, zeros, denormals and the type's limits are mixed in. */
struct array array_random(const struct type *type, rill_shape shape, uint64_t *seed, bool extremes);

/* The value that broadcasting pairs with element `index` of `result`. */
number array_at(const struct array *array, const struct array *result, size_t index);

/* A tensor in `s`. With a seed, it is sometimes a view whose axes are stored in another order. */
rill_tensor *array_upload(const struct array *array, uint64_t *seed);
struct array array_download(rill_tensor *t);

/* Floats may be off by `ulps` last places, plus `absolute`. With neither, zeros' signs count. */
void expect_array(rill_tensor *t, const struct array *expected, double ulps, double absolute,
                  const char *what);

/* Small tensors in `s`, and their exact values in any real dtype. */
#define TENSOR(dtype, Type, shape, ...) \
    rill_from(s, dtype, shape, (Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))
#define FLOATS(shape, ...) TENSOR(RILL_FLOAT32, float, shape, __VA_ARGS__)
#define VECTOR(...) FLOATS(RILL_SHAPE(COUNT_OF(((float[]){__VA_ARGS__}))), __VA_ARGS__)
#define INDICES(...) \
    TENSOR(RILL_INT64, int64_t, RILL_SHAPE(COUNT_OF(((int64_t[]){__VA_ARGS__}))), __VA_ARGS__)
#define LIST(...) (rill_tensor *[]){__VA_ARGS__}, COUNT_OF(((rill_tensor *[]){__VA_ARGS__}))
#define EXPECT_VALUES(t, ...)                                                                \
    expect_values(t, (number[]){__VA_ARGS__}, COUNT_OF(((number[]){__VA_ARGS__})), __FILE__, \
                  __LINE__)
void expect_values(rill_tensor *t, const number expected[], size_t count, const char *file,
                   int line);

/* Start a strict runtime for a variant: an instruction set, or the test's OpenCL device. The CPU's
 * best set stands in for one that it lacks. */
enum { N_ISAS = 3 };
void start_variant(int variant);
const char *isa_of_variant(int variant);

/* Declares a test's body, and runs it with each instruction set. */
#define TEST_ON_EACH_ISA(name)        \
    static void name##_body(void);    \
    TEST_EACH(name, N_ISAS, ANYWHERE) \
    {                                 \
        start_variant(variant);       \
        name##_body();                \
    }

/* A test that runs with each instruction set, and on OpenCL. */
#define TEST_EVERYWHERE(name)               \
    TEST_ON_EACH_ISA(name)                  \
    TEST_IF(name##_on_opencl, NEEDS_OPENCL) \
    {                                       \
        start_variant(0);                   \
        name##_body();                      \
    }                                       \
    static void name##_body(void)

/* Each new program takes OpenCL a second to compile, so the quick suite tries one case in `n`. */
bool in_sample(uint64_t *seed, size_t n);

bool on_cpu(void);

#endif
