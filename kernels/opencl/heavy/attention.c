#include "kernels/opencl/heavy/attention.h"

#include "kernels/opencl/heavy/operands.h"
#include "kernels/opencl/heavy/shapes.h"
#include "kernels/opencl/heavy/tilings.h"

enum { QUERIES, KEYS, VALUES, MASK, LENGTHS };

static struct shape shape_of(const rill_kernel *k)
{
    const rill_product *p = k->product;
    return (struct shape){k->kind, k->dtype, k->attention->cache_dtype, batch_of(p).count, p->m,
                          p->n,    p->k,     k->attention->width,       p->b.transposed};
}

/* A float32 sum of more terms would stop growing, and deeper tiles would not fit local memory.
 * llvmpipe silently leaves every loop once a work-item has made 65,535 turns in all. */
bool attention_accepts(const struct device *device, const rill_kernel *k)
{
    enum { LONGEST_CHAIN = 1 << 16, DEEPEST = 256, MOST_ON_LLVMPIPE = 1 << 14 };
    if (k->kind != RILL_KERNEL_ATTENTION || k->dtype != RILL_FLOAT32)
        return false;
    const rill_product *p = k->product;
    int64_t width = k->attention->width;
    return p->rank <= BATCH_AXES && p->n <= LONGEST_CHAIN && p->k <= DEEPEST && width <= DEEPEST &&
           !(device->is_rusticl && device->is_cpu && p->n * (p->k + width + 32) > MOST_ON_LLVMPIPE);
}

static void describe(const rill_kernel *k, struct problem *problem)
{
    const rill_product *p = k->product;
    const rill_attending *a = k->attention;
    *problem = (struct problem){
        shape_of(k), .is_causal = a->is_causal, .scale = k->epsilon,
        .attention = {p->m, p->n, p->k, a->width, batch_of(p),
                      .diagonal = clamped(a->diagonal, -p->m - p->n, p->m + p->n)}};
    Attention *sizes = &problem->attention;
    struct input *in = problem->inputs, out;
    const int64_t *mask_steps = a->mask.buffer ? a->mask.strides + p->rank : (int64_t[]){0, 0};
    describe_side(p, left_side(&p->a, k->dtype, p->m, p->k), &in[QUERIES], &sizes->queries);
    describe_side(p, right_side(&p->b, a->cache_dtype, p->k, p->n), &in[KEYS], &sizes->keys);
    describe_side(p, right_side(&a->values, a->cache_dtype, p->n, a->width), &in[VALUES],
                  &sizes->values);
    describe_side(p,
                  (struct side){&a->mask, a->mask_dtype, p->m, mask_steps[0], p->n, mask_steps[1]},
                  &in[MASK], &sizes->mask);
    describe_side(p, (struct side){&a->lengths, RILL_INT64, 1, 0, 1, 0}, &in[LENGTHS],
                  &sizes->lengths);
    describe_side(p, left_side(&a->out, k->dtype, p->m, a->width), &out, &sizes->out);
    problem->results = out.reach;
    /* A run must not go along the queries or the keys, which may end anywhere. */
    for (size_t i = QUERIES; i <= VALUES; i++)
        in[i].run = in[i].along_terms == (i != VALUES) ? in[i].run : 1;
}

rill_status attention_solve(struct job job, const struct problem *problem, const struct tiling *t,
                            void *const inputs[MOST_INPUTS], bool *is_allowed)
{
    const struct input *in = problem->inputs;
    const struct input *tiles = t->method == SERIAL ? (struct input[VALUES + 1]){{0}} : in;
    const struct recipe recipe = {
        t->method == SERIAL ? FORM_SERIAL_ATTENTION : FORM_TILED_ATTENTION,
        RILL_FLOAT32,
        .reach = reach_of(problem),
        .parameter = problem->scale,
        .n_sizes = N_SIZES(Attention),
        DEFINES({"CACHE", in[KEYS].dtype, true}, {"MASK", in[MASK].dtype, true},
                {"HAS_MASK", in[MASK].dtype != 0}, {"ADDS_MASK", in[MASK].dtype == RILL_FLOAT32},
                {"HAS_LENGTHS", in[LENGTHS].dtype != 0}, {"IS_CAUSAL", problem->is_causal},
                {"ROWS", t->rows}, {"KEYS", t->columns}, {"DOWN", t->down}, {"ACROSS", t->across},
                {"DEPTH", attention_depth(&problem->shape)},
                {"WIDTH", attention_width(&problem->shape, t)}, {"Q_RUN", tiles[QUERIES].run},
                {"Q_ALONG_TERMS", tiles[QUERIES].along_terms}, {"K_RUN", tiles[KEYS].run},
                {"K_ALONG_TERMS", tiles[KEYS].along_terms}, {"V_RUN", tiles[VALUES].run},
                {"V_ALONG_TERMS", tiles[VALUES].along_terms})};
    struct call call;
    rill_status status = call_open_for(&call, job, &recipe, (size_t)group_of(t), is_allowed);
    if (status || !*is_allowed)
        return status;
    Attention sizes = problem->attention;
    unsigned ticket = 0;
    void *faults = NULL;
    if (inputs[LENGTHS] &&
        (status = faults_expect(job.device, (struct range){sizes.n, true}, &ticket, &faults)))
        return status;
    sizes.ticket = ticket;
    return call_enqueue(&call, call.first, sizes.batch.count * pieces(sizes.m, t->down * t->rows),
                        (struct own){BUFFERS(job.buffers[0], inputs[QUERIES], inputs[KEYS],
                                             inputs[VALUES], inputs[MASK], inputs[LENGTHS], faults),
                                     SIZES(&sizes)});
}

rill_status launch_attention(struct job job)
{
    struct problem problem;
    describe(job.kernel, &problem);
    void *inputs[MOST_INPUTS];
    for (size_t i = 0; i < MOST_INPUTS; i++)
        inputs[i] = problem.inputs[i].dtype ? job.buffers[problem.inputs[i].buffer] : NULL;
    return shapes_solve(job, &problem, inputs, attention_solve);
}
