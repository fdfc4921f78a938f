/* Row normalisations. A few rows at a time go through all their passes while in cache. */
#include "kernels/cpu/tail.h"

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
    row_fn *loop = (*rows->before.cpu->rows)[k->kind][k->dtype];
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
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(kernel->outer, rows.per_part), rows_part,
                            &rows);
}
