/* Resizing float32 along one axis, or two that are next to each other. Each row of the result comes
 * from one mixture of the input's rows, which is then filtered along its length. */
#include "base/filters.h"
#include "base/shape.h"
#include "base/util.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/products/microkernels.h"

#include <math.h>
#include <string.h>

enum { DOWN, ALONG, MOST_ENTRIES = 1 << 22 /* in a table or a row */, SLACK = 4 };

/* The values are seen as [planes..., down, along, inner]. */
struct resizing {
    const struct cpu *cpu;
    const rill_resizing *r;
    void *const *buffers;
    rill_resize_axis axes[2];
    struct taps taps[2];
    size_t n_outer;     /* axes of the planes */
    int64_t dims[3];    /* of those */
    int64_t strides[3]; /* down, along and inner */
    int64_t inner, rows, per_part;
};

/* False unless the axes that change are the last two, or the two before one that does not. */
static bool arrange(struct resizing *it, const rill_resizing *r)
{
    bool has_inner = filter_changes_nothing(&r->axes[2]);
    const int64_t *strides = r->values.strides;
    it->r = r;
    it->n_outer = has_inner ? 2 : 3;
    it->inner = has_inner ? r->axes[2].input : 1;
    it->dims[0] = r->images;
    it->dims[1] = r->channels;
    it->dims[2] = r->axes[0].input;
    for (size_t i = 0; i < 2; i++) {
        it->axes[i] = r->axes[it->n_outer - 2 + i];
        it->strides[i] = strides[it->n_outer + i];
        it->taps[i].count = filter_changes_nothing(&it->axes[i]) ? 1 : filter_taps(r, &it->axes[i]);
        if ((double)it->taps[i].count * (double)it->axes[i].output > MOST_ENTRIES)
            return false;
    }
    it->strides[2] = has_inner ? strides[4] : 1;
    return (has_inner || filter_changes_nothing(&r->axes[0])) &&
           (double)it->axes[ALONG].input * (double)it->inner <= MOST_ENTRIES &&
           it->axes[DOWN].input <= INT32_MAX;
}

bool cpu_accepts_resize(const rill_kernel *kernel)
{
    struct resizing it;
    return kernel->dtype == RILL_FLOAT32 && kernel->resizing->filter != RILL_NEAREST &&
           arrange(&it, kernel->resizing);
}

/* ---- Rows ---- */

static const float *first_row(const struct resizing *it, int64_t row)
{
    const rill_operand *values = &it->r->values;
    int64_t height = it->axes[DOWN].output, plane = row / height;
    int64_t offset = values->offset + it->taps[DOWN].places[row % height] * it->strides[DOWN];
    for (size_t axis = it->n_outer; axis-- > 0; plane /= it->dims[axis])
        offset += plane % it->dims[axis] * values->strides[axis];
    return (const float *)it->buffers[values->buffer] + offset;
}

/* A value whose weight is 0 has no effect, and a sum overflows only if its result does. */
static float careful_sum(const struct resizing *it, int64_t row, int64_t column, int64_t channel)
{
    const struct taps *down = &it->taps[DOWN], *along = &it->taps[ALONG];
    const float *first =
        first_row(it, row) + along->places[column] * it->strides[ALONG] + channel * it->strides[2];
    double sum = 0;
    for (int64_t i = 0; i < down->count; i++) {
        for (int64_t j = 0; j < along->count; j++) {
            double weight = (double)down->weights[i * down->lead + row % it->axes[DOWN].output] *
                            along->weights[j * along->lead + column];
            if (weight != 0)
                sum += weight * first[i * it->strides[DOWN] + j * it->strides[ALONG]];
        }
    }
    return (float)sum;
}

/* In `room`, unless its elements lie in a row already. */
static const float *dense_row(const struct resizing *it, const float *row, float *room)
{
    int64_t width = it->axes[ALONG].input;
    if (strides_are_row_major(RILL_SHAPE(width, it->inner), it->strides + ALONG))
        return row;
    for (int64_t i = 0; i < it->inner; i++)
        it->cpu->moves->copies[sizeof *row](room + i, it->inner, row + i * it->strides[2],
                                            it->strides[ALONG], (size_t)width);
    return room;
}

static void resize_row(const struct resizing *it, int64_t row, float *mixed, float *room)
{
    const struct filter_loops *loops = &it->cpu->products->filters;
    const struct taps *down = &it->taps[DOWN];
    int64_t n = it->axes[ALONG].input * it->inner, length = it->axes[ALONG].output * it->inner;
    const float *first = first_row(it, row);
    for (int64_t i = 0; i < down->count; i++)
        loops->add_row(mixed, dense_row(it, first + i * it->strides[DOWN], room),
                       down->weights[i * down->lead + row % it->axes[DOWN].output], n, i == 0);
    float *out = (float *)it->buffers[0] + row * length;
    loops->filter_row(out, mixed, &it->taps[ALONG], it->axes[ALONG].output, it->inner);
    if (it->cpu->folds->statistics[RILL_FLOAT32].all_finite(out, (size_t)length))
        return;
    for (int64_t i = 0; i < length; i++)
        out[i] = isfinite(out[i]) ? out[i] : careful_sum(it, row, i / it->inner, i % it->inner);
}

static rill_status resize_part(size_t index, void *context)
{
    const struct resizing *it = context;
    const struct cpu *cpu = it->cpu;
    int64_t n = it->axes[ALONG].input * it->inner, first = (int64_t)index * it->per_part;
    size_t bytes = (size_t)(2 * n + SLACK) * sizeof(float);
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    float *mixed = room;
    memset(mixed + n, 0, SLACK * sizeof *mixed);
    for (int64_t row = first; row < MIN(first + it->per_part, it->rows); row++)
        resize_row(it, row, mixed, mixed + n + SLACK);
    cpu->host->give_back(cpu->device, room, bytes);
    return RILL_OK;
}

/* ---- The kernel ---- */

/* Returns the end of the room that it takes. */
static float *tabulate(const struct resizing *it, struct taps *taps, const rill_resize_axis *axis,
                       float *room)
{
    int64_t n = axis->output;
    int32_t *places = (int32_t *)room;
    *taps = (struct taps){places, room + n, taps->count, n};
    for (int64_t i = 0; i < n; i++) {
        places[i] = (int32_t)i;
        room[n + i] = 1;
    }
    if (!filter_changes_nothing(axis))
        filter_tabulate(it->r, axis,
                        &(struct filter_table){0, n, RILL_INT32, RILL_FLOAT32, places, room + n});
    return room + (1 + taps->count) * n;
}

rill_status cpu_resize(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct resizing it = {cpu, .buffers = buffers};
    arrange(&it, kernel->resizing);
    size_t bytes = 0;
    for (size_t i = 0; i < 2; i++)
        bytes += (size_t)((1 + it.taps[i].count) * it.axes[i].output) * sizeof(float);
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    tabulate(&it, &it.taps[ALONG], &it.axes[ALONG],
             tabulate(&it, &it.taps[DOWN], &it.axes[DOWN], room));
    it.rows = shape_count((rill_shape){it.n_outer, it.dims}) * it.axes[DOWN].output;
    double work = (double)it.inner * ((double)it.axes[ALONG].input * (double)it.taps[DOWN].count +
                                      (double)(it.axes[ALONG].output * it.taps[ALONG].count));
    it.per_part = (int64_t)MAX(PART_ELEMENTS / work, 1);
    status =
        cpu->host->split(cpu->device, (size_t)CEIL_DIV(it.rows, it.per_part), resize_part, &it);
    cpu->host->give_back(cpu->device, room, bytes);
    return status;
}
