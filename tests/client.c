/* Built against an installed Rill, as C11 and as C++20. It uses every public macro and header. */
#include <rill/backend.h>
#include <rill/rill.h>

#include <stdio.h>
#include <stdlib.h>

static rill_status add_one(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)arg;
    *(float *)buffers[0] += 1;
    return RILL_OK;
}

/* Integers reach the exact forms, and the plain name is still a function. */
static bool numbers_are_exact(rill_scope *s)
{
    const int64_t big = 1700000000123456789;
    const size_t count = 1;
    rill_tensor *(*plain)(rill_scope *, double) = rill_scalar;
    rill_tensor *x = rill_add(s, rill_full(s, RILL_INT64, RILL_SHAPE(1), big), plain(s, 0));
    x = rill_subtract(s, x, rill_arange(s, RILL_INT64, big - 1, big, count));
    x = rill_add(s, rill_add(s, x, rill_full_like(s, x, 1)), rill_scalar(s, big));
    x = rill_pad(s, x, RILL_SHAPE(1), RILL_SHAPE(0), RILL_PAD_CONSTANT, -big);
    x = rill_add(s, x, rill_arange(s, RILL_INT64, 0, 2.0, 1));
    int64_t total = 0;
    return !rill_item_int64(rill_sum(s, x, RILL_ALL_AXES, false), &total) && total == 3;
}

int main(int argc, char **argv)
{
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = argc > 1 ? argv[1] : "cpu"));
    rill_group *group = rill_group_new(rt);
    rill_scope *s = rill_scope_new(rt);
    float value = 1, total = 0;
    size_t rows = 3;

    rill_access access = {rill_data_wrap(rt, &value, sizeof value), RILL_READ_WRITE};
    rill_submit(
        group,
        RILL_TASK(.name = "add one", .cpu = add_one, .access = &access, .n_access = 1,
                  .variant =
                      RILL_TASK_VARIANT(.backend = "opencl",
                                        .source = "kernel void f(global float *x) { *x += 1; }",
                                        .kernel = "f", .items = {1})));
    rill_tensor *x = rill_from_data(s, access.data, RILL_FLOAT32, RILL_SHAPE_SCALAR);
    x = rill_sum(s, rill_broadcast_to(s, x, RILL_SHAPE(rows, 4)), RILL_AXES(-1), false);
    x = rill_avg_pool2d(s, rill_expand_dims(s, x, 0), 1, 1, RILL_WINDOW(.stride = {1, 1}));
    free(rill_describe(x, RILL_DESCRIBE_OPTIONS(.line_width = 40)));
    rill_status status = rill_read(rill_sum(s, x, RILL_ALL_AXES, false), &total, sizeof total);

    if (!rill_status_of(rill_apply(s, RILL_OP(.name = "unfinished"), &x, 1)) ||
        !numbers_are_exact(s))
        return 1;

    rill_data_release(access.data);
    rill_scope_free(s);
    if (status || rill_group_free(group) || rill_runtime_free(rt) || total != 24) {
        fprintf(stderr, "client: got %g: %s\n", (double)total, rill_last_error());
        return 1;
    }
    return rill_runtime_free(rill_runtime_new(RILL_OPTIONS())) ||
           rill_runtime_free(
               rill_runtime_new(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(.track = 1))));
}
