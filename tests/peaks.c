#include "tests/peaks.h"

/* docs/memory.md states these. */
enum { TIMES = 6, LEAST_ELEMENT = 4, FOR_TILES = 12 * MIB };

static struct {
    rill_random stream;
    bool watches;
    rill_tensor *watched[8];
    size_t n_watched, bytes;
} run;

void peak_result(rill_tensor *t)
{
    rill_storage storage = {sizeof storage};
    OK(rill_eval(t));
    OK(rill_storage_of(t, &storage));
    size_t bytes =
        MIN(storage.total_bytes, storage.requested_bytes); /* a view may repeat its data */
    size_t size = rill_dtype_size(rill_dtype_of(t));
    run.bytes += size < LEAST_ELEMENT ? bytes / size * LEAST_ELEMENT : bytes;
}

static rill_tensor *random_floats(rill_dtype dtype, rill_shape shape)
{
    rill_tensor *x = rill_random_uniform(s, &run.stream, RILL_FLOAT32, shape);
    x = rill_multiply(s, rill_add(s, x, rill_scalar(s, 1)), rill_scalar(s, 0.5));
    peak_result(x = rill_astype(s, x, dtype));
    return x;
}

rill_tensor *peak_floats(rill_dtype dtype, rill_shape shape)
{
    rill_tensor *x = random_floats(dtype, shape);
    if (!run.watches)
        return x;
    EXPECT(run.n_watched < COUNT_OF(run.watched));
    return run.watched[run.n_watched++] = rill_watch(s, x);
}

rill_tensor *peak_integers(rill_dtype dtype, int64_t limit, rill_shape shape)
{
    rill_tensor *x = rill_random_integers(s, &run.stream, RILL_INT64, shape, 0, limit);
    peak_result(x = rill_astype(s, x, dtype));
    return x;
}

/* Returns the first operand's gradient. The gradient of `y` is random, and counts as an operand. */
static rill_tensor *differentiate(rill_tensor *y)
{
    rill_tensor *gradients[COUNT_OF(run.watched)];
    y = rill_multiply(s, y, random_floats(rill_dtype_of(y), rill_shape_of(y)));
    OK(rill_grad(s, y, run.watched, run.n_watched, gradients));
    for (size_t i = 0; i < run.n_watched; i++)
        peak_result(gradients[i]);
    return gradients[0];
}

void expect_modest_peak(const char *name, peak_fn *op, int order, bool has_tiles, const char *isa)
{
    start(RILL_OPTIONS(.workers = 1, .device = "cpu", .isa = isa,
                       .allocator = RILL_ALLOCATOR(.track = 1)));
    run = (__typeof__(run)){.stream = {1}, .watches = order > 0};
    rill_tensor *y = op();
    EXPECT_THAT(!rill_eval(y), "%s: %s", name, rill_last_error());
    peak_result(y);
    for (int i = 0; i < order && run.n_watched; i++)
        y = differentiate(y);
    size_t peak;
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT_THAT(
        peak <= TIMES * run.bytes + (has_tiles ? FOR_TILES : 0),
        "%s, with derivatives up to order %d, takes %zu bytes for operands and results of %zu",
        name, order, peak, run.bytes);
    stop();
}
