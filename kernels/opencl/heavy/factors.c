#include "kernels/opencl/heavy/factors.h"

#include "kernels/opencl/heavy/operands.h"

/* A float32 sum of more terms stops growing. The division in templates/factors.cl needs half. */
enum { LONGEST_CHAIN = 1 << 16, LONGEST_WINDOW = 1 << 15 };

static int64_t terms_of(const rill_windows *w)
{
    return taps_of(w) * (w->channels / w->groups);
}

bool product_accepts(const struct device *device, const rill_kernel *k)
{
    switch (k->kind) {
    case RILL_KERNEL_MATMUL:
    case RILL_KERNEL_MATMUL_REDO:
    case RILL_KERNEL_NARROW_MATMUL: return !k->panels && type_computes(device, k->dtype);
    case RILL_KERNEL_INTEGER_MATMUL: return true;
    case RILL_KERNEL_BLOCK_MATMUL:
        return k->dtype == RILL_FLOAT32 && k->blocks->k <= LONGEST_CHAIN &&
               k->blocks->block <= INT32_MAX && k->blocks->scale_dtype != RILL_FLOAT64 &&
               k->blocks->zero_dtype != RILL_FLOAT64;
    case RILL_KERNEL_CONV:
    case RILL_KERNEL_INTEGER_CONV:
        return (k->dtype == RILL_FLOAT32 || k->integers) && k->windows->channels_last &&
               !k->panels && terms_of(k->windows) <= LONGEST_WINDOW;
    default: return false;
    }
}

static void describe(struct problem *problem, const rill_product *p, size_t which, struct side side)
{
    Matrices *all[] = {&problem->product.a, &problem->product.b, &problem->product.c,
                       &problem->product.d};
    describe_side(p, side, &problem->inputs[which], all[which]);
}

/* One for each line. */
static struct side vector_side(const rill_operand *x, rill_dtype dtype, int64_t lines, size_t axis)
{
    return (struct side){x, dtype, lines, x->strides ? x->strides[axis] : 0, 1, 0};
}

static void set_sizes(struct problem *problem, const rill_product *p)
{
    problem->product = (Product){p->m, p->n, p->k, batch_of(p), .width = p->n, .rows_apart = p->m};
    problem->results = batches_in(p) * problem->product.batch.count * p->m * p->n;
}

static void describe_matrices(const rill_kernel *k, struct problem *problem)
{
    const rill_product *p = k->product;
    const rill_integer_factors *f = k->integers;
    set_sizes(problem, p);
    const rill_dtype *dtypes =
        k->kind == RILL_KERNEL_NARROW_MATMUL
            ? k->factor_dtypes
            : (rill_dtype[]){f ? f->a_dtype : k->dtype, f ? f->b_dtype : k->dtype};
    describe(problem, p, A, left_side(&p->a, dtypes[A], p->m, p->k));
    describe(problem, p, B, right_side(&p->b, dtypes[B], p->k, p->n));
    if (f) {
        describe(problem, p, C, vector_side(&f->a_zero, f->a_dtype, p->m, p->rank));
        describe(problem, p, D, vector_side(&f->b_zero, f->b_dtype, p->n, p->rank));
    }
}

/* ---- Weights in blocks ---- */

static struct side matrix_side(const rill_operand *x, rill_dtype dtype, int64_t lines,
                               int64_t terms)
{
    return (struct side){
        x, dtype, lines, x->strides ? x->strides[0] : 0, terms, x->strides ? x->strides[1] : 0};
}

static void describe_blocks(const rill_kernel *k, struct problem *problem)
{
    enum { WORD_BITS = 32, WORD_BYTES = 4 };
    const rill_block_product *b = k->blocks;
    const rill_product p = {b->m, b->n, b->k, 1, (int64_t[]){1}};
    int64_t blocks = pieces(b->k, b->block), run = WORD_BITS / b->bits;
    const int64_t *strides = b->packed.strides;
    set_sizes(problem, &p);
    describe(problem, &p, A, matrix_side(&b->values, k->dtype, b->m, b->k));
    describe(problem, &p, B, matrix_side(&b->packed, RILL_UINT8, b->n, blocks));
    describe(problem, &p, C, matrix_side(&b->scales, b->scale_dtype, b->n, blocks));
    describe(problem, &p, D, matrix_side(&b->zero_points, b->zero_dtype, b->n, blocks));
    bool has_words = strides[2] == 1 &&
                     (b->packed.offset | strides[0] | strides[1]) % WORD_BYTES == 0 &&
                     b->k % run == 0 && b->block >= run && !(b->block & (b->block - 1));
    problem->inputs[B].run = has_words ? run : 1;
    problem->inputs[B].along_terms = true;
    problem->inputs[B].reach += strides[2] > 0 ? b->block * b->bits / 8 * strides[2] : 0;
    problem->product.block = b->block;
    problem->product.block_bytes_step = strides[2];
    problem->shape.detail = problem->bits = b->bits;
}

/* ---- Convolutions ---- */

/* If each window is one pixel and those are evenly spaced, the images are a plain matrix. Returns
 * the stride between its rows, or else 0. */
static int64_t pixel_step(const rill_windows *w, const Axis axes[3])
{
    int64_t step = 0, count = 1;
    for (size_t i = 4; i-- > 0;) {
        const Axis *a =
            i ? &axes[i - 1] : &(Axis){w->images, w->images, 1, 1, .step = w->values.strides[0]};
        if (a->size > 1 || a->before || (a->output - 1) * a->stride >= a->input)
            return 0;
        step = count == 1 ? a->step * a->stride : step;
        if (a->output > 1 && a->step * a->stride != step * count)
            return 0;
        count *= a->output;
    }
    return count == 1 ? w->channels : step;
}

/* With no padding, a window needs no bits. */
static bool can_mask_taps(const Axis axes[3])
{
    enum { BITS = 31 };
    int64_t bits = 0;
    bool is_padded = false;
    for (const Axis *a = axes; a < axes + 3; a++) {
        bits += a->size;
        is_padded |=
            a->before || (a->output - 1) * a->stride + (a->size - 1) * a->dilation >= a->input;
    }
    return bits <= BITS || !is_padded;
}

static void describe_images(const rill_windows *w, const rill_product *p, rill_dtype dtype,
                            struct problem *problem)
{
    Product *sizes = &problem->product;
    int64_t channels = w->channels / w->groups, channel_step = w->values.strides[1];
    const rill_operand groups = {w->values.buffer, w->values.offset,
                                 (int64_t[]){channels * channel_step}};
    describe_axes(w, sizes->axes);
    int64_t step = pixel_step(w, sizes->axes);
    if (step) {
        describe(problem, p, A, (struct side){&groups, dtype, p->m, step, channels, channel_step});
        return;
    }
    const Axis *axes = sizes->axes;
    step = w->images > 1 ? w->values.strides[0] : 0;
    describe(problem, p, A, (struct side){&groups, dtype, w->images, step, channels, channel_step});
    struct input *a = &problem->inputs[A];
    if (!a->along_terms || (axes[0].step | axes[1].step | axes[2].step) % a->run)
        a->run = 1;
    a->along_terms = true;
    a->reach = reach_of_images(w);
    sizes->channels = channels;
    sizes->channels_reciprocal = pieces(INT64_C(1) << 31, channels);
    problem->window_axes = axes[0].output == 1 && axes[0].size == 1 && !axes[0].before ? 2 : 3;
    problem->masks_taps = can_mask_taps(axes);
    problem->shape.detail = taps_of(w);
}

static void describe_windows(const rill_kernel *k, struct problem *problem)
{
    const rill_windows *w = k->windows;
    const rill_integer_factors *f = k->integers;
    int64_t n = w->outputs / w->groups;
    const rill_product p = {w->images * w->axes[0].output * w->axes[1].output * w->axes[2].output,
                            n, terms_of(w), 1, &w->groups};
    set_sizes(problem, &p);
    problem->product.width = w->outputs;
    problem->product.rows_apart = 0;
    problem->product.columns_apart = n;
    describe_images(w, &p, f ? f->a_dtype : k->dtype, problem);
    const rill_operand copy = {w->weights.buffer, 0, &n};
    describe(problem, &p, B,
             (struct side){&copy, f ? f->b_dtype : k->dtype, n, 1, p.k, w->outputs});
    if (f && f->a_zero.buffer)
        describe(problem, &p, C,
                 (struct side){&(rill_operand){f->a_zero.buffer, f->a_zero.offset, (int64_t[]){0}},
                               f->a_dtype, 1, 0, 1, 0});
    const rill_operand *each = f ? &f->b_zero : &w->bias;
    if (each->buffer)
        describe(problem, &p, f ? D : C,
                 (struct side){
                     &(rill_operand){each->buffer, each->offset, (int64_t[]){n * *each->strides}},
                     f ? f->b_dtype : k->dtype, n, *each->strides, 1, 0});
}

void product_describe(const rill_kernel *k, struct problem *problem)
{
    *problem = (struct problem){0};
    (k->windows ? describe_windows : k->blocks ? describe_blocks : describe_matrices)(k, problem);
    const Product *p = &problem->product;
    problem->shape = (struct shape){k->kind,
                                    k->dtype,
                                    problem->inputs[B].dtype,
                                    p->batch.count,
                                    p->m,
                                    p->n,
                                    p->k,
                                    problem->shape.detail,
                                    problem->inputs[B].along_terms};
}
