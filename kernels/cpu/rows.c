/* Row normalisations. A few rows at a time go through all their passes while in cache. A few long
 * rows are shared among the workers instead, a pass at a time. */
#include "kernels/cpu/reals.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/tail.h"

#include <math.h>

enum { GROUP_ELEMENTS = 2048 };

struct rows {
    struct plan before, after;
    const rill_kernel *kernel;
    struct row_form form;
    int64_t per_group, per_part;
};

/* If `*step` is this op on an earlier step and a repeated row, return the row and step back. */
static const void *row_operand(const struct rows *rows, const rill_step **step, rill_opcode opcode)
{
    const rill_map *map = rows->after.map;
    const rill_step *load = &map->steps[(*step)->args[1]];
    if ((*step)->opcode != opcode || load->opcode != RILL_OP_LOAD ||
        load->dtype != rows->kernel->dtype || map->rank != 2 ||
        map->dims[1] != rows->kernel->extent)
        return NULL;
    const int64_t *strides = map->inputs[load->args[0]].strides;
    if (strides[0] != 0 || strides[1] != 1)
        return NULL;
    *step = &map->steps[(*step)->args[0]];
    return first_element(&rows->after, load);
}

/* A gain and a bias need no pass of their own. */
static void absorb_after_map(struct rows *rows)
{
    const rill_step *step = &rows->after.map->steps[rows->after.map->n_steps - 1];
    const void *bias = row_operand(rows, &step, RILL_OP_ADD);
    const void *gain = row_operand(rows, &step, RILL_OP_MULTIPLY);
    if (step->opcode != RILL_OP_RESULT)
        return;
    rows->form.gain = gain;
    rows->form.bias = bias;
    rows->after.map = NULL;
}

/* `room`, if it is not NULL, is for a group. */
static void normalise(const struct rows *rows, struct evaluator *before, struct tail *tail,
                      char *room, int64_t first, int64_t count)
{
    const rill_kernel *k = rows->kernel;
    row_fn *loop = rows->before.cpu->rows->whole[k->kind][k->dtype];
    size_t row_bytes = (size_t)k->extent * dtypes[k->dtype].size, n = (size_t)(count * k->extent);
    int64_t start = first * k->extent;
    char *result =
        tail->scratch ? tail->scratch : (char *)rows->before.buffers[0] + (size_t)first * row_bytes;
    room = room ? room : result;
    const char *in = evaluate_in_place(&rows->before, start);
    if (!in) {
        evaluate_into(before, start, n, NULL, room);
        in = room;
    }
    loop(result, in, room, (size_t)count, &rows->form);
    tail_apply(tail, start, n, result);
}

static rill_status normalise_part(const struct rows *rows, int64_t first, char *room)
{
    const rill_kernel *kernel = rows->kernel;
    struct evaluator before;
    struct tail tail;
    rill_status status = evaluator_open(&before, &rows->before);
    if (status)
        return status;
    status = tail_open(&tail, rows->before.cpu, kernel, &rows->after,
                       (size_t)(rows->per_group * kernel->extent));
    if (!status) {
        int64_t end = MIN(first + rows->per_part, kernel->outer);
        for (; first < end; first += rows->per_group)
            normalise(rows, &before, &tail, room, first, MIN(rows->per_group, end - first));
        tail_close(&tail);
    }
    evaluator_close(&before);
    return status;
}

static rill_status rows_part(size_t index, void *context)
{
    const struct rows *rows = context;
    const struct cpu *cpu = rows->before.cpu;
    int64_t first = (int64_t)index * rows->per_part;
    if (!rows->form.streams)
        return normalise_part(rows, first, NULL);
    size_t bytes = (size_t)(rows->per_group * rows->kernel->extent) * rows->before.element_size;
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    status = normalise_part(rows, first, room);
    cpu->moves->end_streaming();
    cpu->host->give_back(cpu->device, room, bytes);
    return status;
}

/* ---- A shared row ---- */

struct shared_row {
    const struct rows *rows;
    const struct row_passes *passes;
    int64_t start, length; /* of the row, and of a range */
    const char *in;
    char *result;
    double *sums;       /* of each stretch; or the peak of each range */
    stretches_fn *pass; /* NULL for the peaks */
    bool evaluates;     /* the pass first stores the values, in `result` */
    double shift, scale;
};

static rill_status sum_range(void *context, int64_t first, int64_t end)
{
    const struct shared_row *r = context;
    size_t n = (size_t)(end - first), at = (size_t)first * r->rows->before.element_size;
    if (r->evaluates) {
        struct evaluator before;
        rill_status status = evaluator_open(&before, &r->rows->before);
        if (status)
            return status;
        evaluate_into(&before, r->start + first, n, NULL, r->result + at);
        evaluator_close(&before);
    }
    if (r->pass)
        r->pass(r->sums + first / STRETCH, r->result + at, r->in + at, n, r->shift);
    else
        r->sums[first / r->length] = r->passes->peak(r->in + at, n);
    return RILL_OK;
}

static rill_status take_pass(struct shared_row *r, stretches_fn *pass, double *total)
{
    int64_t n = r->rows->kernel->extent;
    r->pass = pass;
    rill_status status = split_range(r->rows->before.cpu, n, r->length, sum_range, r);
    r->evaluates = false;
    double all = pass ? 0 : -INFINITY;
    for (int64_t i = status ? n : 0; i * (pass ? STRETCH : r->length) < n; i++)
        all = pass ? all + r->sums[i] : MAX(all, r->sums[i]);
    *total = all;
    return status;
}

/* With no `scale`, only the map is left to apply. */
static rill_status finish_range(void *context, int64_t first, int64_t end)
{
    const struct shared_row *r = context;
    const struct plan *after = &r->rows->after;
    size_t at = (size_t)first * r->rows->before.element_size;
    struct row_form form = r->rows->form;
    form.n = (size_t)(end - first);
    form.gain = form.gain ? (const char *)form.gain + at : NULL;
    form.bias = form.bias ? (const char *)form.bias + at : NULL;
    if (r->scale != 0)
        r->passes->finish(r->result + at, r->in + at, r->shift, r->scale, &form);
    struct evaluator evaluator;
    rill_status status = after->map ? evaluator_open(&evaluator, after) : RILL_OK;
    if (status || !after->map)
        return status;
    evaluate_into(&evaluator, r->start + first, form.n, r->result + at,
                  (char *)after->buffers[0] + (size_t)(r->start + first) * after->element_size);
    evaluator_close(&evaluator);
    return RILL_OK;
}

static rill_status find_softmax(struct shared_row *r)
{
    double sum;
    rill_status status = take_pass(r, NULL, &r->shift);
    if (status || (status = take_pass(r, r->passes->powers, &sum)))
        return status;
    r->in = r->result;
    r->shift = 0;
    r->scale = 1 / sum;
    return RILL_OK;
}

static rill_status find_norm(struct shared_row *r)
{
    const struct rows *rows = r->rows;
    const rill_kernel *k = rows->kernel;
    rill_status status;
    double sum;
    if (k->kind == RILL_KERNEL_STANDARDIZE) {
        struct evaluator before;
        if ((status = evaluator_open(&before, &rows->before)))
            return status;
        r->shift = real_at(k->dtype, evaluate_block(&before, r->start, 1), 0);
        evaluator_close(&before);
        if ((status = take_pass(r, r->passes->offsets, &sum)))
            return status;
        r->shift += sum / (double)k->extent;
    }
    if ((status = take_pass(r, r->passes->squares, &sum)))
        return status;
    if ((r->scale = r->passes->scale(sum, r->shift, &rows->form)) == 0)
        rows->before.cpu->rows->whole[k->kind][k->dtype](r->result, r->in, r->result, 1,
                                                         &rows->form);
    return RILL_OK;
}

static rill_status share_row(size_t index, void *context)
{
    const struct rows *rows = context;
    const struct cpu *cpu = rows->before.cpu;
    const rill_kernel *k = rows->kernel;
    size_t bytes = (size_t)CEIL_DIV(k->extent, STRETCH) * sizeof(double);
    struct tail tail;
    rill_status status = tail_open(&tail, cpu, k, &rows->after, (size_t)k->extent);
    if (status)
        return status;
    void *sums;
    if (!(status = cpu->host->borrow(cpu->device, bytes, &sums))) {
        struct shared_row r = {rows, &cpu->rows->passes[k->dtype], (int64_t)index * k->extent,
                               band_width(cpu, k->extent / 2, k->outer, 8 * STRETCH, PART_ELEMENTS),
                               .sums = sums};
        r.result = tail.scratch ? tail.scratch
                                : (char *)rows->before.buffers[0] +
                                      (size_t)r.start * rows->before.element_size;
        r.in = evaluate_in_place(&rows->before, r.start);
        r.evaluates = !r.in;
        r.in = r.in ? r.in : r.result;
        if (!(status = (k->kind == RILL_KERNEL_SOFTMAX ? find_softmax : find_norm)(&r)))
            status = split_range(cpu, k->extent, r.length, finish_range, &r);
        cpu->host->give_back(cpu->device, sums, bytes);
    }
    tail_close(&tail);
    return status;
}

/* ---- The kernel ---- */

rill_status cpu_rows(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct rows rows;
    rows.kernel = kernel;
    rows.form = (struct row_form){(size_t)kernel->extent, kernel->epsilon};
    rows.per_group = MAX(GROUP_ELEMENTS / kernel->extent, 1);
    plan_init(&rows.before, cpu, kernel->before, buffers);
    rows.per_part =
        MAX(MIN(plan_part_length(&rows.before), MAX(rows.before.count / 8, PART_ELEMENTS / 4)) /
                kernel->extent,
            1);
    rows.after.map = NULL;
    if (kernel->after) {
        plan_init(&rows.after, cpu, kernel->after, buffers);
        absorb_after_map(&rows);
    }
    bool streams = is_worth_streaming(&rows.before) && kernel->extent <= PART_ELEMENTS;
    *(rows.after.map ? &rows.after.streams : &rows.form.streams) = streams;
    if (kernel->extent >= SHARED_ROW && is_worth_cutting(cpu, kernel->outer, 1.5))
        return cpu->host->split(cpu->device, (size_t)kernel->outer, share_row, &rows);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(kernel->outer, rows.per_part), rows_part,
                            &rows);
}
