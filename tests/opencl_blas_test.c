/* Products on OpenCL: Rill's kernels, CLBlast and its self-test, and tuning. The matrices hold
 * small whole numbers, so every result is exact. */
#include "tests/blas_shim.h"
#include "tests/driver_shim.h"
#include "tests/shell.h"
#include "tests/test.h"

#include <complex.h>
#include <glob.h>
#include <pthread.h>
#include <zlib.h>

static const struct kind {
    rill_dtype dtype;
    size_t real_size, parts;
} kinds[] = {
    {RILL_FLOAT32, 4, 1}, {RILL_FLOAT64, 8, 1}, {RILL_COMPLEX64, 4, 2}, {RILL_COMPLEX128, 8, 2}};
static const struct kind *const single = &kinds[0];

struct sizes {
    int64_t batch, m, n, k;
};

/* The smallest odd product that goes to CLBlast. */
static const struct sizes large = {1, 1027, 1025, 1029};

enum layout { FLIP_A = 1, FLIP_B = 2, SLICED = 4, N_LAYOUTS = 8 };

static struct blas_shim *shim;

static void start_on_device(size_t budget)
{
    struct driver_shim *driver = load_shim("driver"); /* first, as the other brings in OpenCL */
    driver->hides_vendor = true;                      /* or it may do without CLBlast */
    shim = load_shim("blas");
    stop();
    start(RILL_OPTIONS(.workers = 1, .device = test_device, .strict = 1, .device_memory = budget,
                       .cache = scratch("cache")));
    shim->products = 0;
}

static const char *description(void)
{
    return rill_device_description(rill_device_find(rt, test_device));
}

static bool has_dtype(const struct kind *kind)
{
    return kind->real_size == 4 || !strstr(description(), "no float64");
}

static int value_at(int64_t matrix, int64_t row, int64_t column, size_t part)
{
    uint64_t seed = (uint64_t)(((matrix * 8191 + row) * 8191 + column) * 2) + part;
    return (int)random_below(&seed, 9) - 4;
}

/* Matrices `first` onwards, as [count, rows, columns]. A sliced one has a margin all round. */
static rill_tensor *operand(rill_scope *scope, const struct kind *kind, int64_t first,
                            int64_t count, int64_t rows, int64_t columns, bool flip, bool sliced)
{
    int64_t margin = sliced, lines = (flip ? columns : rows) + 2 * margin;
    int64_t lead = (flip ? rows : columns) + 2 * margin;
    size_t reals = (size_t)(count * lines * lead) * kind->parts;
    void *values = malloc(reals * kind->real_size);
    for (size_t i = 0; i < reals; i++) {
        int64_t at = (int64_t)(i / kind->parts), line = at / lead % lines - margin;
        int64_t place = at % lead - margin;
        int value = value_at(first + at / lead / lines, flip ? place : line, flip ? line : place,
                             i % kind->parts);
        if (kind->real_size == 4)
            ((float *)values)[i] = (float)value;
        else
            ((double *)values)[i] = value;
    }
    rill_tensor *t = rill_from(scope, kind->dtype, RILL_SHAPE(count, lines, lead), values,
                               reals * kind->real_size);
    free(values);
    t = rill_slice(scope, t, 1, margin, lines - margin, 1);
    t = rill_slice(scope, t, 2, margin, lead - margin, 1);
    return flip ? rill_matrix_transpose(scope, t) : t;
}

static double complex element_at(const struct kind *kind, int64_t matrix, int64_t row,
                                 int64_t column)
{
    return value_at(matrix, row, column, 0) +
           (kind->parts == 2 ? value_at(matrix, row, column, 1) * I : 0);
}

static double real_of(const struct kind *kind, const void *result, size_t at)
{
    return kind->real_size == 4 ? ((const float *)result)[at] : ((const double *)result)[at];
}

/* c x = a (b x) for a random x, exactly, which takes only quadratic time. */
static void expect_matrix(const struct kind *kind, struct sizes z, const void *result,
                          int64_t index, int64_t a_index, int64_t b_index)
{
    double *x = calloc((size_t)z.n, sizeof *x);
    double complex *bx = calloc((size_t)z.k, sizeof *bx);
    uint64_t seed = 1;
    for (int64_t column = 0; column < z.n; column++) {
        x[column] = (double)(1 + random_below(&seed, 1 << 20));
        for (int64_t term = 0; term < z.k; term++)
            bx[term] += element_at(kind, b_index, term, column) * x[column];
    }
    for (int64_t row = 0; row < z.m; row++) {
        double complex gap = 0;
        for (int64_t term = 0; term < z.k; term++)
            gap += element_at(kind, a_index, row, term) * bx[term];
        size_t at = (size_t)((index * z.m + row) * z.n) * kind->parts;
        for (int64_t column = 0; column < z.n; column++, at += kind->parts)
            gap -= (real_of(kind, result, at) +
                    (kind->parts == 2 ? real_of(kind, result, at + 1) * I : 0)) *
                   x[column];
        EXPECT_THAT(gap == 0, "dtype %d, %ld x %ld x %ld: row %ld is wrong", (int)kind->dtype,
                    (long)z.m, (long)z.n, (long)z.k, (long)row);
    }
    free(x), free(bx);
}

static void expect_product_in(rill_scope *outer, const struct kind *kind, struct sizes z,
                              unsigned layout)
{
    rill_scope *scope = rill_scope_inner(outer);
    rill_tensor *a = operand(scope, kind, 0, z.batch, z.m, z.k, layout & FLIP_A, layout & SLICED);
    rill_tensor *b =
        operand(scope, kind, z.batch, z.batch, z.k, z.n, layout & FLIP_B, layout & SLICED);
    size_t bytes = (size_t)(z.batch * z.m * z.n) * kind->parts * kind->real_size;
    void *result = malloc(bytes);
    OK(rill_read(rill_matmul(scope, a, b), result, bytes));
    for (int64_t i = 0; i < z.batch; i++)
        expect_matrix(kind, z, result, i, i, z.batch + i);
    free(result);
    rill_scope_free(scope);
}

static void expect_product(const struct kind *kind, struct sizes z, unsigned layout)
{
    expect_product_in(s, kind, z, layout);
}

/* ---- Rill's kernels ---- */

static void expect_small_products(const struct kind *kind)
{
    static const struct sizes cases[] = {{1, 1, 1, 1},     {1, 1, 1, 5000}, {300, 3, 2, 4},
                                         {1, 300, 1, 530}, {2, 1, 300, 70}, {1, 70, 67, 1},
                                         {3, 19, 23, 17},  {1, 64, 64, 32}, {2, 67, 131, 133}};
    for (size_t i = 0; has_dtype(kind) && i < COUNT_OF(cases) * N_LAYOUTS; i++)
        expect_product(kind, cases[i / N_LAYOUTS], i % N_LAYOUTS);
    EXPECT_EQ(shim->products, 0);
}

TEST_EACH(small_products_are_right_in_every_layout, COUNT_OF(kinds), NEEDS_OPENCL)
{
    start_on_device(0);
    expect_small_products(&kinds[variant]);
}

TEST_EACH(small_work_groups_are_enough, 2, NEEDS_OPENCL | FULL_ONLY)
{
    setenv("POCL_MAX_WORK_GROUP_SIZE", variant ? "1" : "8", 1);
    start_on_device(0);
    expect_small_products(single);
    expect_product(single, large, SLICED);
}

/* Broadcasting keeps these six axes apart, which is more than one launch takes. */
TEST_EACH(batches_have_many_axes, 2, NEEDS_OPENCL)
{
    start_on_device(0);
    struct sizes z = {64, variant ? 19 : 2, variant ? 17 : 3, 5};
    rill_tensor *a = rill_reshape(s, operand(s, single, 0, 8, z.m, z.k, false, false),
                                  RILL_SHAPE(2, 1, 2, 1, 2, 1, z.m, z.k));
    rill_tensor *b = rill_reshape(s, operand(s, single, 8, 8, z.k, z.n, false, false),
                                  RILL_SHAPE(1, 2, 1, 2, 1, 2, z.k, z.n));
    static float result[64 * 19 * 17];
    OK(rill_read(rill_matmul(s, a, b), result, (size_t)(z.batch * z.m * z.n) * sizeof *result));
    for (int64_t i = 0; i < z.batch; i++)
        expect_matrix(single, z, result, i, (i >> 3 & 4) | (i >> 2 & 2) | (i >> 1 & 1),
                      8 + ((i >> 2 & 4) | (i >> 1 & 2) | (i & 1)));
}

TEST_IF(a_budget_too_small_for_scratch_is_enough, NEEDS_OPENCL)
{
    start_on_device(14 * MIB);
    expect_product(single, large, 0);
    EXPECT_EQ(shim->products, 0);
}

/* ---- CLBlast ---- */

/* Only a CLBlast that has passed its self-test is called again. */
static void expect_large_products(const struct kind *kind, struct sizes z)
{
    expect_product(kind, z, 0);
    shim->products = 0;
    for (unsigned layout = 1; layout < N_LAYOUTS; layout++)
        expect_product(kind, z, layout);
    EXPECT_EQ(shim->products, N_LAYOUTS - 1);
}

TEST_IF(clblast_is_right_and_is_tested_once, NEEDS_OPENCL)
{
    start_on_device(0);
    expect_large_products(single, large);
    start_on_device(0);
    expect_product(single, large, 0);
    EXPECT_EQ(shim->products, 1);

    /* It may still fail to build. */
    start_on_device(0);
    shim->conduct = FAILING;
    expect_product(single, large, 0);
    expect_product(single, large, 0);
    EXPECT_EQ(shim->products, 1);
}

/* Only the first of these is not padded. */
TEST_EACH(a_batch_is_one_call_and_makes_no_buffers, 2, NEEDS_OPENCL)
{
    setenv("RILL_SEPARATE_BUFFERS", "1", 1);
    start_on_device(0);
    const struct sizes z = {2, 1024, 1024 + variant, 1024};
    struct driver_shim *driver = load_shim("driver");
    expect_product(single, z, variant ? 0 : FLIP_A);
    shim->products = driver->buffers = 0;
    expect_product(single, z, variant ? 0 : FLIP_A);
    EXPECT_EQ(shim->products, 1);
    EXPECT_EQ(driver->buffers, 0);
}

/* Its other kernel, for small sizes, is neither tuned nor tested. */
TEST_IF(clblast_is_kept_to_its_main_kernel, NEEDS_OPENCL)
{
    start_on_device(0);
    shim->conduct = FAILING;
    expect_product(single, large, 0);
    EXPECT_EQ(shim->values[N_PARAMETERS - 1], 1);
}

TEST_IF(a_clblast_that_is_wrong_only_on_skinny_shapes_is_not_trusted, NEEDS_OPENCL)
{
    start_on_device(0);
    shim->conduct = IDLE_IF_SKINNY;
    expect_product(single, (struct sizes){1, 1024, 1280, 1024}, 0);
    EXPECT_EQ(shim->products, 2);
}

TEST_EACH(clblast_is_right_in_every_dtype, COUNT_OF(kinds), NEEDS_OPENCL | FULL_ONLY)
{
    start_on_device(0);
    if (!has_dtype(&kinds[variant]))
        return;
    expect_large_products(&kinds[variant], large);
    expect_large_products(&kinds[variant], (struct sizes){2, 1024, 1280, 1152});
}

TEST_EACH(a_broken_clblast_is_replaced, 2, NEEDS_OPENCL)
{
    start_on_device(0);
    shim->conduct = variant ? FAILING : IDLE;
    expect_product(single, large, 0);
    expect_product(single, large, FLIP_A);
    EXPECT_EQ(shim->products, 1);

    /* A wrong result is remembered. An error may have passed. */
    start_on_device(0);
    expect_product(single, large, 0);
    EXPECT_EQ(shim->products, variant);
}

TEST_EACH(tiles_that_corrupt_memory_are_never_used, 2, NEEDS_OPENCL)
{
    start_on_device(0);
    shim->conduct = FAILING;
    shim->planted_nwg = variant ? 32 : 16;
    shim->overrides = 0;
    expect_product(&kinds[2], large, 0);
    EXPECT_EQ(shim->overrides > 0, variant && shim->corrupts);
}

static void *multiply_on(void *device)
{
    rill_runtime *own = rill_runtime_new(RILL_OPTIONS(.device = device, .workers = 1, .strict = 1));
    rill_scope *scope = rill_scope_new(own);
    expect_product_in(scope, single, large, 0);
    rill_scope_free(scope);
    OK(rill_runtime_free(own));
    return NULL;
}

TEST_IF(first_large_products_start_at_once, NEEDS_OPENCL)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    start_on_device(0);
    size_t count;
    OK(rill_device_count(rt, "opencl", &count));
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, multiply_on, count > 1 ? "opencl:1" : "opencl:0");
    pthread_create(&threads[1], NULL, multiply_on, "opencl:0");
    expect_product(single, large, 0);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

/* ---- Tuning ---- */

static char report[1024];

static rill_status tune_for(double seconds)
{
    return rill_device_tune(rill_device_find(rt, test_device), seconds, report, sizeof report);
}

static const char *tuning_file(void)
{
    static char path[512];
    glob_t found;
    if (glob(scratch("cache/*.tuning"), 0, NULL, &found))
        return NULL;
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

/* Replaces the text in the cache's entry, and mends the checksum if asked. */
static void store_tuning(const char *text, bool mend)
{
    char entry[2048] = "";
    FILE *file = fopen(tuning_file(), "rb");
    EXPECT(file && fread(entry, 1, sizeof entry / 2, file) && !fclose(file));
    char *body = strchr(entry, '\n') + 1, *key = strchr(body, 0) + 1, *old = strchr(key, 0) + 1;
    char *end = stpcpy(old, text);
    if (mend)
        snprintf(body - 9, 9, "%08lx", crc32(0, (Bytef *)body, (uInt)(end - body)));
    body[-1] = '\n';
    write_file(tuning_file(), entry, (size_t)(end - entry));
}

static bool opens_tuned(void)
{
    start_on_device(0);
    return strstr(description(), "matmul tuned");
}

#define STORED(first, rest)                                                               \
    "rill-tuning 1\n" first " MDIMC=2 NDIMC=2 MDIMA=2 NDIMB=2 VWM=2 VWN=2 STRM=0 STRN=0 " \
    "XGEMM_MIN_INDIRECT_SIZE=1 " rest "\n"
#define PLAIN "KWG=8 KWI=2 KREG=1 SA=0 SB=0"

TEST_IF(tuning_is_stored_and_damage_is_ignored, NEEDS_OPENCL)
{
    static const char *const unusable[] = {
        "",
        "rill-tuning 2\n",
        "rill-tuning 1\nMWG=16\n",
        STORED("GEMMK=0 MWG=16 NWG=16", PLAIN " nonsense"),
        STORED("GEMMK=0 MWG=16x NWG=16", PLAIN),
        STORED("GEMMK=0 MWG=0 NWG=16", PLAIN),
        STORED("GEMMK=0 MWG=-16 NWG=16", PLAIN),
        STORED("GEMMK=0 MWG=2 NWG=16", PLAIN),
        STORED("GEMMK=0 MWG=16 NWG=16", PLAIN " MDIMC=0"),
        STORED("GEMMK=0 MWG=256 NWG=256", PLAIN " MDIMC=64 NDIMC=64"),
    };
    EXPECT(!opens_tuned());
    OK(tune_for(0.001));
    EXPECT_TEXT(report, "tried 1 ");
    expect_product(single, large, 0);
    EXPECT(opens_tuned());

    for (size_t i = 0; i < COUNT_OF(unusable); i++) {
        store_tuning(unusable[i], true);
        EXPECT_THAT(!opens_tuned(), "\"%s\" was used", unusable[i]);
    }
    store_tuning(STORED("GEMMK=1 MWG=16 NWG=32", "KWG=1 KWI=1 KREG=4 SA=0 SB=0"), true);
    EXPECT_EQ(opens_tuned(), !shim->corrupts);
    store_tuning(STORED("GEMMK=0 MWG=16 NWG=16", PLAIN), false);
    EXPECT(!opens_tuned());
    expect_product(single, large, 0);

    /* A good set reaches CLBlast, and is dropped once it has given a wrong result. */
    store_tuning(STORED("GEMMK=0 MWG=16 NWG=16 FROM_A_LATER_RELEASE=yes", PLAIN), true);
    EXPECT(opens_tuned());
    shim->conduct = IDLE;
    expect_product(single, large, 0);
    EXPECT_EQ(shim->values[1], 16); /* MWG */
    EXPECT(!opens_tuned());
}

TEST_IF(tuning_of_version_1_is_used, NEEDS_OPENCL)
{
    struct driver_shim *driver = load_shim("driver");
    driver->name = "Sample";
    driver->version = "OpenCL 1.2 Sample";
    EXPECT(!opens_tuned());
    copy_samples("tuning-1");
    EXPECT_EQ(run("mkdir -p cache && mv tuning-1/* cache"), 0);
    EXPECT(opens_tuned());
}

TEST_IF(tuning_trusts_no_wrong_candidate, NEEDS_OPENCL)
{
    start_on_device(0);
    shim->conduct = IDLE;
    FAILS(tune_for(1000), RILL_ERR_DEVICE, "wrong with every set");
    EXPECT(shim->products > 1 && !tuning_file());
    shim->products = 0;
    expect_product(single, large, 0);
    EXPECT_EQ(shim->products, 0);
}

TEST_IF(tuning_names_a_cache_that_it_cannot_write, NEEDS_OPENCL)
{
    write_file(scratch("cache"), "", 0);
    start_on_device(0);
    FAILS(tune_for(1000), RILL_ERR_IO, scratch("cache"));
    EXPECT_EQ(shim->products, 0);
    stop();
    start(RILL_OPTIONS(.cache = "off"));
    FAILS(tune_for(1000), RILL_ERR_IO, "RILL_CACHE");
}

TEST_IF(a_search_leaves_products_right, NEEDS_OPENCL | FULL_ONLY)
{
    start_on_device(0);
    OK(tune_for(60));
    expect_large_products(single, large);
    EXPECT(opens_tuned());
    expect_large_products(single, large);
}
