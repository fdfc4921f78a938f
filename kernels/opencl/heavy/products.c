#include "kernels/opencl/heavy/products.h"

#include "kernels/opencl/heavy/operands.h"
#include "kernels/opencl/heavy/tilings.h"

#include <math.h>

/* As in templates/product_direct.cl and templates/product_serial.cl. */
enum { DIRECT_COLUMNS = 256, SERIAL_ROWS = 6, MOST_ROWS = 16 * SERIAL_ROWS, MOST_COLUMNS = 256 };

/* What a launch has beside its problem. */
struct launching {
    struct job job;
    const struct problem *problem;
    void *const *inputs;
    Product sizes;
    void *sums;
};

/* A tile must have room for a run. */
static int64_t run_in(const struct input *input, int64_t lines, int64_t depth)
{
    return input->run <= (input->along_terms ? depth : lines) ? input->run : 1;
}

/* `own` are the template's defines, beside those of templates/factors.cl. */
static rill_status open_product(struct call *call, const struct launching *l, enum form form,
                                const struct tiling *t, const struct recipe *own, bool *is_allowed)
{
    const struct problem *problem = l->problem;
    const struct input *in = problem->inputs;
    bool is_tiled = form == FORM_TILED_PRODUCT;
    struct define defines[MOST_DEFINES] = {
        {"A", in[A].dtype, true},
        {"B", in[B].dtype, true},
        {"C", in[C].dtype, true},
        {"D", in[D].dtype, true},
        {"HAS_C", in[C].dtype != 0},
        {"HAS_D", in[D].dtype != 0},
        {"PACKS_ZERO_POINTS", problem->bits && in[D].dtype == RILL_UINT8},
        {"WINDOW_AXES", problem->window_axes},
        {"BITS", problem->bits},
        {"MASKS_TAPS", is_tiled && problem->masks_taps},
        {"A_RUN", is_tiled ? run_in(&in[A], t->down * t->rows, t->depth) : 1},
        {"B_RUN", is_tiled ? run_in(&in[B], t->across * t->columns, t->depth) : 1},
        {"A_ALONG_TERMS", is_tiled && in[A].along_terms},
        {"B_ALONG_TERMS", is_tiled && in[B].along_terms},
    };
    size_t count = 0;
    while (defines[count].name)
        count++;
    for (size_t i = 0; i < own->n_defines; i++)
        defines[count++] = own->defines[i];
    const rill_map *after = is_tiled && t->splits > 1 ? NULL : l->job.kernel->after;
    double sums =
        (double)l->sizes.splits * (double)l->sizes.batch.count * (double)l->sizes.sums_apart;
    struct recipe recipe = {form,
                            (rill_dtype)problem->shape.dtype,
                            .after = after,
                            .width = l->sizes.width,
                            .reach = fmax(reach_of(problem), sums),
                            .overwritten = after ? overwritten_by(l->job, after) : 0,
                            .defines = defines,
                            .n_defines = count,
                            .n_sizes = N_SIZES(Product)};
    return t ? call_open_for(call, l->job, &recipe, (size_t)group_of(t), is_allowed)
             : call_open(call, l->job, &recipe);
}

static rill_status enqueue(const struct call *call, const struct launching *l, int64_t groups)
{
    void *const *in = l->inputs;
    return call_enqueue(
        call, call->first, groups,
        (struct own){BUFFERS(l->job.buffers[0], l->sums, in[A], in[B], in[C], in[D]),
                     SIZES(&l->sizes)});
}

static rill_status direct(struct launching *l)
{
    enum { SERIAL_WORK = 1 << 15 }; /* enough to hide the cost of a group */
    Product *p = &l->sizes;
    bool is_in_result = l->sums == l->job.buffers[0];
    l->sums = is_in_result ? NULL : l->sums;
    struct call call;
    rill_status status =
        open_product(&call, l, FORM_DIRECT_PRODUCT, NULL,
                     &(struct recipe){DEFINES({"SUMS_IN_RESULT", is_in_result})}, NULL);
    if (status)
        return status;
    int64_t results = call.group > 1 ? 1 : pieces(SERIAL_WORK, p->splits ? p->splits : p->k);
    p->tile_columns = clamped(results, 1, p->n < DIRECT_COLUMNS ? p->n : DIRECT_COLUMNS);
    p->tile_rows = results / p->tile_columns;
    int64_t items = pieces(p->batch.count * p->m, p->tile_rows) * pieces(p->n, p->tile_columns);
    return enqueue(&call, l, pieces(items, call.group));
}

rill_status product_finish(struct job job, const struct problem *problem, const Product *product,
                           void *const inputs[MOST_INPUTS], void *sums)
{
    job.seconds = 0;
    return direct(&(struct launching){job, problem, inputs, *product, sums});
}

/* The least multiple of `step` that cuts `length` into as few parts as `most` does. */
static int64_t evenly(int64_t length, int64_t most, int64_t step)
{
    return pieces(pieces(length, pieces(length, most)), step) * step;
}

/* The sums take 24 of AVX-512's 32 registers, and 12 of the 16 that other processors have. */
static rill_status serial(struct launching *l, const struct tiling *t, bool *is_allowed)
{
    enum { PANEL_BYTES = 32 << 10, GROUPS_FOR_A_CORE = 4 };
    const struct device *device = l->job.device;
    Product *p = &l->sizes;
    rill_dtype dtype = (rill_dtype)l->problem->shape.dtype;
    int64_t size = (int64_t)type_size(dtype), vectors = device->vector_bytes == 64 ? 4 : 2;
    int64_t real_size = dtype == RILL_COMPLEX64 || dtype == RILL_COMPLEX128 ? size / 2 : size;
    int64_t panel = vectors * device->vector_bytes / size;
    struct call call;
    rill_status status = open_product(
        &call, l, FORM_SERIAL_PRODUCT, t,
        &(struct recipe){DEFINES({"ROWS", SERIAL_ROWS}, {"VECTORS", vectors},
                                 {"LANES_IN_VECTOR", device->vector_bytes / real_size},
                                 {"DEPTH", clamped(PANEL_BYTES / (panel * size), 1, 256)},
                                 {"MOST_ROWS", MOST_ROWS}, {"MOST_COLUMNS", MOST_COLUMNS})},
        is_allowed);
    p->tile_rows = evenly(p->m, MOST_ROWS, SERIAL_ROWS);
    int64_t bands = p->batch.count * pieces(p->m, p->tile_rows), columns = MOST_COLUMNS;
    while (columns > panel && bands * pieces(p->n, columns) < GROUPS_FOR_A_CORE * device->cores)
        columns /= 2;
    p->tile_columns = evenly(p->n, columns, panel);
    return status ? status : enqueue(&call, l, bands * pieces(p->n, p->tile_columns));
}

static rill_status tiled(struct launching *l, const struct tiling *t, bool *is_allowed)
{
    const struct shape *shape = &l->problem->shape;
    Product *p = &l->sizes;
    p->split_depth = pieces(pieces(p->k, t->splits), t->depth) * t->depth;
    p->splits = t->splits;
    p->sums_lead = p->n;
    p->sums_apart = p->m * p->n;
    size_t bytes = t->splits > 1 ? (size_t)(p->splits * p->batch.count * p->sums_apart) *
                                       type_size((rill_dtype)shape->dtype)
                                 : 0;
    rill_status status = scratch_borrow(l->job, bytes, &l->sums);
    if (status)
        return status;
    struct call call;
    status =
        open_product(&call, l, FORM_TILED_PRODUCT, t,
                     &(struct recipe){DEFINES(
                         {"ROWS", t->rows}, {"COLUMNS", t->columns}, {"DOWN", t->down},
                         {"ACROSS", t->across}, {"SLICES", t->slices}, {"IS_SPLIT", t->splits > 1},
                         {"DEPTH", t->depth}, {"BUFFERS", tiling_buffers(l->job.device, shape, t)},
                         {"PASS_ROWS", tiling_pass_rows(shape, t)})},
                     is_allowed);
    int64_t tiles = pieces(p->m, t->down * t->rows) * pieces(p->n, t->across * t->columns);
    if (!status && *is_allowed)
        status = enqueue(&call, l, p->batch.count * p->splits * tiles);
    if (!status && *is_allowed && l->sums)
        status = product_finish(l->job, l->problem, p, l->inputs, l->sums);
    scratch_return(l->job, bytes, l->sums);
    return status;
}

rill_status product_by_template(struct job job, const struct problem *problem,
                                const struct tiling *tiling, void *const inputs[MOST_INPUTS],
                                bool *is_allowed)
{
    struct launching l = {job, problem, inputs, problem->product};
    *is_allowed = true;
    switch (tiling->method) {
    case TILED: return tiled(&l, tiling, is_allowed);
    case SERIAL: return serial(&l, tiling, is_allowed);
    default: return direct(&l);
    }
}
