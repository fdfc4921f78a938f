#include "bench/gallery/gallery.h"

static void tiny_ops(bool is_mended)
{
    int64_t together = is_mended ? 3000 : 1;
    rill_tensor *x = noise(RILL_SHAPE(together, 64));
    rill_scope *step = rill_scope_new(rt);
    check(rill_eval(rill_exp(step, x)));
    begin();
    for (size_t i = 0; i < steps(30000) / (size_t)together; i++) {
        rill_scope_clear(step);
        check(rill_eval(rill_exp(step, x)));
    }
    rill_scope_free(step);
}

/* Rows are sorted one by one, or stacked. */
static void one_row_at_a_time(bool is_mended)
{
    enum { ROWS = 200, LENGTH = 4096 };
    rill_tensor *input = noise(RILL_SHAPE(is_mended ? ROWS : 1, LENGTH));
    rill_scope *step = rill_scope_new(rt);
    check(rill_eval(rill_sort(step, input, 1, false)));
    begin();
    for (size_t i = 0; i < (is_mended ? 1 : ROWS) * steps(20); i++) {
        rill_scope_clear(step);
        check(rill_eval(rill_sort(step, input, 1, false)));
    }
    rill_scope_free(step);
}

static void repeat(rill_tensor *(*op)(rill_scope *, rill_tensor *, rill_tensor *), rill_shape shape,
                   size_t count)
{
    rill_tensor *x = noise(shape), *y = noise(shape);
    rill_scope *step = rill_scope_new(rt);
    for (size_t i = 0; i <= count; i++) {
        if (i == 1)
            begin();
        rill_scope_clear(step);
        check(rill_eval(op(step, x, y)));
    }
    rill_scope_free(step);
}

static void large_sums(bool unused)
{
    (void)unused;
    repeat(rill_add, RILL_SHAPE(4096, 4096), steps(40));
}

static void large_products(bool unused)
{
    (void)unused;
    repeat(rill_matmul, RILL_SHAPE(1024, 1024), steps(40));
}

const struct exhibit tensor_exhibits[] = {
    {"tiny-ops", tiny_ops, "tasks too small", "ops, mostly \"exp\"", "Stack"},
    {"one-row-at-a-time", one_row_at_a_time, "serial chain", "bound by arithmetic", "Stack"},
    {"large-sums", large_sums},
    {"large-products", large_products},
    {0}};
