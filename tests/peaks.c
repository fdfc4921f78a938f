#include "tests/peaks.h"

/* docs/memory.md states these. */
enum { TIMES = 6, LEAST_ELEMENT = 4, FOR_TILES = 12 * MIB };
enum { MOST = 16 };

struct operand {
    rill_dtype dtype;
    int64_t limit; /* 0 for floats */
    rill_dims dims;
};

/* A case first runs op by op, which shows what inputs and outputs its program needs. */
static struct {
    const struct peak_case *c;
    rill_random stream;
    struct operand operands[MOST];
    rill_tensor *watched[MOST];
    size_t n_operands, n_watched, n_results, bytes;
    rill_tensor *const *inputs; /* these two are NULL outside a program's build */
    rill_tensor **outputs;
} run;

static void count_bytes(rill_tensor *t)
{
    rill_storage storage = {sizeof storage};
    EXPECT_THAT(!rill_eval(t), "%s: %s", run.c->name, rill_last_error());
    OK(rill_storage_of(t, &storage));
    /* A view may repeat its data. */
    size_t bytes = MIN(storage.total_bytes, storage.requested_bytes);
    size_t size = rill_dtype_size(rill_dtype_of(t));
    run.bytes += size < LEAST_ELEMENT ? bytes / size * LEAST_ELEMENT : bytes;
}

void peak_result(rill_tensor *t)
{
    if (run.outputs)
        run.outputs[run.n_results] = t;
    else
        count_bytes(t);
    run.n_results++;
}

static rill_tensor *draw(const struct operand *operand)
{
    rill_shape shape = {operand->dims.rank, operand->dims.at};
    rill_tensor *x;
    if (operand->limit) {
        x = rill_random_integers(s, &run.stream, RILL_INT64, shape, 0, operand->limit);
    } else {
        x = rill_random_uniform(s, &run.stream, RILL_FLOAT32, shape);
        x = rill_multiply(s, rill_add(s, x, rill_scalar(s, 1)), rill_scalar(s, 0.5));
    }
    count_bytes(x = rill_astype(s, x, operand->dtype));
    return x;
}

rill_tensor *peak_integers(rill_dtype dtype, int64_t limit, rill_shape shape)
{
    EXPECT(run.n_operands < MOST);
    if (run.inputs)
        return run.inputs[run.n_operands++];
    struct operand *operand = &run.operands[run.n_operands++];
    *operand = (struct operand){dtype, limit, {shape.rank}};
    for (size_t i = 0; i < shape.rank; i++)
        operand->dims.at[i] = shape.dims[i];
    return draw(operand);
}

rill_tensor *peak_floats(rill_dtype dtype, rill_shape shape)
{
    rill_tensor *x = peak_integers(dtype, 0, shape);
    return run.c->order ? run.watched[run.n_watched++] = rill_watch(s, x) : x;
}

/* Each order differentiates the first operand's gradient, with random weights that count as an
 * operand. */
static void run_case(void)
{
    run.n_operands = run.n_watched = run.n_results = 0;
    rill_tensor *y = run.c->call(), *gradients[MOST];
    peak_result(y);
    for (int order = 0; order < run.c->order && run.n_watched; order++) {
        y = rill_multiply(s, y, peak_integers(rill_dtype_of(y), 0, rill_shape_of(y)));
        OK(rill_grad(s, rill_real(s, y), run.watched, run.n_watched, gradients));
        for (size_t i = 0; i < run.n_watched; i++)
            peak_result(gradients[i]);
        y = gradients[0];
    }
}

static rill_status build(rill_scope *scope, rill_tensor *const inputs[], rill_tensor *outputs[],
                         void *context UNUSED)
{
    rill_scope *outer = s;
    s = scope;
    run.inputs = inputs;
    run.outputs = outputs;
    run_case();
    run.inputs = run.outputs = NULL;
    s = outer;
    return RILL_OK;
}

static void run_program(void)
{
    rill_tensor *inputs[MOST], *outputs[MOST];
    rill_program *program = rill_program_new(rt, build, run.n_operands, run.n_results, NULL);
    for (size_t i = 0; i < run.n_operands; i++)
        inputs[i] = draw(&run.operands[i]);
    rill_program_run(s, program, inputs, outputs);
    for (size_t i = 0; i < run.n_results; i++)
        count_bytes(outputs[i]);
    rill_program_free(program);
}

static void measure(void (*body)(void))
{
    start(RILL_OPTIONS(.workers = 1, .device = "cpu", .isa = run.c->isa,
                       .allocator = RILL_ALLOCATOR(.track = 1)));
    run.stream = (rill_random){1};
    run.bytes = 0;
    body();
    size_t peak;
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT_THAT(
        peak <= TIMES * run.bytes + (run.c->has_tiles ? FOR_TILES : 0),
        "%s%s, with derivatives up to order %d, takes %zu bytes for operands and results of %zu",
        run.c->name, body == run_program ? " in a program" : "", run.c->order, peak, run.bytes);
    stop();
}

void expect_modest_peak(const struct peak_case *c)
{
    run.c = c;
    measure(run_case);
    if (c->in_program)
        measure(run_program);
}
