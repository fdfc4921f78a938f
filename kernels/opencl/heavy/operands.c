#include "kernels/opencl/heavy/operands.h"

#include <math.h>

static size_t outer_axes(const rill_product *p)
{
    return p->rank > BATCH_AXES ? p->rank - BATCH_AXES : 0;
}

Batch batch_of(const rill_product *p)
{
    Batch batch = {1, (Index)(p->rank - outer_axes(p))};
    for (Index i = 0; i < batch.rank; i++)
        batch.count *= batch.dims[i] = p->dims[(Index)p->rank - 1 - i];
    return batch;
}

int64_t batches_in(const rill_product *p)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < outer_axes(p); axis++)
        count *= p->dims[axis];
    return count;
}

int64_t batch_start(const rill_product *p, const rill_operand *operand, int64_t batch)
{
    int64_t offset = operand->offset;
    for (size_t axis = operand->strides ? outer_axes(p) : 0; axis-- > 0; batch /= p->dims[axis])
        offset += batch % p->dims[axis] * operand->strides[axis];
    return offset;
}

struct side left_side(const rill_matrix *matrix, rill_dtype dtype, int64_t rows, int64_t columns)
{
    return (struct side){&matrix->batch, dtype,
                         rows,           matrix->transposed ? 1 : matrix->lead,
                         columns,        matrix->transposed ? matrix->lead : 1};
}

struct side right_side(const rill_matrix *matrix, rill_dtype dtype, int64_t rows, int64_t columns)
{
    struct side side = left_side(matrix, dtype, rows, columns);
    return (struct side){side.operand,   dtype,      side.terms,
                         side.term_step, side.lines, side.line_step};
}

static int64_t forwards(int64_t count, int64_t step)
{
    return step > 0 ? (count - 1) * step : 0;
}

void describe_side(const rill_product *p, struct side side, struct input *input, Matrices *matrices)
{
    enum { RUN = 4 };
    const rill_operand *x = side.operand;
    *input = (struct input){.run = 1};
    *matrices = (Matrices){0};
    if (!x->strides)
        return;
    *matrices = (Matrices){x->offset, side.line_step, side.term_step};
    bool along_terms = side.line_step != 1 || (side.term_step == 1 && side.terms > 1);
    int64_t misfits =
        x->offset | (along_terms ? side.terms | side.line_step : side.lines | side.term_step);
    int64_t reach =
        x->offset + 1 + forwards(side.lines, side.line_step) + forwards(side.terms, side.term_step);
    for (size_t i = 0; i < p->rank; i++) {
        size_t axis = p->rank - 1 - i;
        int64_t step = p->dims[axis] > 1 ? x->strides[axis] : 0;
        misfits |= step;
        reach += forwards(p->dims[axis], step);
        if (i < BATCH_AXES)
            matrices->batch_steps[i] = step;
    }
    bool has_runs = misfits % RUN == 0 && (!along_terms || side.term_step == 1) &&
                    side.dtype != RILL_COMPLEX64 && side.dtype != RILL_COMPLEX128;
    *input = (struct input){side.dtype, x->buffer, reach, has_runs ? RUN : 1, along_terms};
}

void describe_axes(const rill_windows *w, Axis axes[3])
{
    for (size_t i = 0; i < COUNT_OF(w->axes); i++) {
        const rill_window_axis *a = &w->axes[i];
        axes[i] = (Axis){a->input,
                         a->output,
                         a->size,
                         a->output > 1 ? a->stride : 1,
                         a->size > 1 ? a->dilation : 1,
                         a->before,
                         a->after,
                         a->input > 1 ? w->values.strides[2 + i] : 0,
                         pieces(INT64_C(1) << 31, a->size)};
    }
}

/* Of the positions that are computed, which include those of the padding. */
int64_t reach_of_images(const rill_windows *w)
{
    int64_t dims[5] = {w->images, w->channels};
    double longest = 0;
    for (size_t i = 0; i < COUNT_OF(w->axes); i++) {
        dims[2 + i] = w->axes[i].before + w->axes[i].input + w->axes[i].after;
        longest = fmax(longest, (double)dims[2 + i]);
    }
    return 1 + (int64_t)fmin(fmax(longest, source_reach(&w->values, COUNT_OF(dims), dims)), 0x1p62);
}

int64_t taps_of(const rill_windows *w)
{
    return w->axes[0].size * w->axes[1].size * w->axes[2].size;
}

double reach_of(const struct problem *problem)
{
    double reach = fmax((double)problem->results, (double)problem->shape.k);
    for (const struct input *in = problem->inputs; in < problem->inputs + MOST_INPUTS; in++)
        reach =
            fmax(reach, (double)in->reach * fmax(1, (double)type_size(in->dtype) / sizeof(float)));
    return reach;
}
