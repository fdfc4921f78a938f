/* Storing a map in order. If an input's elements follow each other along another axis than the
 * last, the map goes by tiles of those two axes, and that input's tile is transposed first. */
#include "base/fpmode.h"
#include "kernels/cpu/cursor.h"
#include "kernels/cpu/evaluate.h"

#include <stdlib.h>

/* For 4-byte elements. Runs of 1 KiB on both sides suit memory, and the tile fits the cache. */
enum { TILE_ROWS = 256, TILE_COLUMNS = 256, LONG_RUN = 4096 };

/* The map is seen as [outer, height, middle, width]. */
struct mapping {
    struct plan plan;
    int64_t per_part; /* elements, if there are no tiles */
    size_t n_turned;
    const rill_step *turned[RILL_MAP_MAX_INPUTS]; /* their loads */
    int64_t height, middle, width;
    int64_t rows, columns, down, across; /* a tile's sides, and the tiles along each */
    int64_t lead;                        /* of a transposed tile */
    int64_t tiles, tiles_per_part;
    transpose_fn *straight; /* if a copy needs no tile of its own on the way */
};

static rill_status map_part(size_t index, void *context)
{
    const struct mapping *m = context;
    const struct plan *plan = &m->plan;
    struct evaluator evaluator;
    rill_status status = evaluator_open(&evaluator, plan);
    if (status)
        return status;
    int64_t start = (int64_t)index * m->per_part;
    evaluate_into(&evaluator, start, (size_t)MIN(plan->count - start, m->per_part), NULL,
                  (char *)plan->buffers[0] + (size_t)start * plan->element_size);
    evaluator_close(&evaluator);
    return RILL_OK;
}

/* ---- In tiles ---- */

static void find_turned(struct mapping *m)
{
    const rill_map *map = m->plan.map;
    size_t last = map->rank - 1, axis = last;
    m->width = map->dims[last];
    m->n_turned = 0;
    /* The evaluator transposes short rows itself. */
    for (size_t i = 0; m->width > BLOCK / 16 && i < map->n_steps; i++) {
        if (map->steps[i].opcode != RILL_OP_LOAD)
            continue;
        const int64_t *strides = map->inputs[map->steps[i].args[0]].strides;
        if (llabs(strides[last]) <= 2)
            continue;
        for (size_t other = 0; axis == last && other < last; other++)
            axis = strides[other] == 1 ? other : last;
        if (axis < last && strides[axis] == 1)
            m->turned[m->n_turned++] = &map->steps[i];
    }
    m->height = map->dims[axis];
    m->middle = 1;
    while (++axis < last)
        m->middle *= map->dims[axis];
}

static transpose_fn *straight_transpose(const struct mapping *m)
{
    const struct plan *plan = &m->plan;
    size_t size = plan->element_size;
    if (plan->map->n_steps > 1 || plan->actions->loop)
        return NULL;
    if ((size_t)plan->count * size <= plan->cpu->cache_bytes / 2)
        return plan->cpu->moves->transposes[size];
    bool in_lines = ((uintptr_t)plan->buffers[0] | (size_t)m->width * size) % CACHE_LINE == 0;
    return plan->streams && in_lines && m->height >= TILE_ROWS
               ? plan->cpu->moves->streamed_transposes[size]
               : NULL;
}

static void choose_tiles(struct mapping *m)
{
    m->straight = straight_transpose(m);
    int64_t widest = 1;
    for (size_t i = 0; i < m->n_turned; i++)
        widest = MAX(widest, (int64_t)dtypes[m->turned[i]->dtype].size);
    int64_t area = TILE_ROWS * TILE_COLUMNS * 4 / widest / (int64_t)m->n_turned;
    m->columns = MIN(m->width, MAX(TILE_COLUMNS, area / m->height / CACHE_LINE * CACHE_LINE));
    m->rows = MIN(m->height, ROUND_UP(CEIL_DIV(area, m->columns), 16));
    if (m->straight && m->plan.streams) { /* a few long runs in, and pairs of lines out */
        m->columns = MIN(m->width, 2 * CACHE_LINE / widest);
        m->rows = ROUND_UP(CEIL_DIV(m->height, CEIL_DIV(m->height, LONG_RUN)), 16);
    }
    m->down = CEIL_DIV(m->height, m->rows);
    m->across = CEIL_DIV(m->width, m->columns);
    /* Rows a power of two apart would crowd a few sets of the cache. */
    m->lead = m->columns + (m->columns % 128 ? 0 : CACHE_LINE / widest);
    m->tiles = m->plan.count / m->height / m->width * m->down * m->across;
    m->tiles_per_part = MAX(PART_ELEMENTS / (m->rows * m->columns), 1);
}

static size_t tile_bytes(const struct mapping *m, size_t which)
{
    return ROUND_UP((size_t)(m->rows * m->lead) * dtypes[m->turned[which]->dtype].size, CACHE_LINE);
}

static void turn(const struct mapping *m, const rill_step *load, int64_t start, int64_t rows,
                 int64_t columns, void *out, int64_t lead)
{
    ptrdiff_t size = (ptrdiff_t)dtypes[load->dtype].size;
    struct cursor cursor;
    cursor_start(&cursor, m->plan.map, &m->plan.map->inputs[load->args[0]], start);
    transpose_fn *transpose = m->straight && rows * size >= CACHE_LINE
                                  ? m->straight
                                  : m->plan.cpu->moves->transposes[size];
    transpose(out, lead, first_element(&m->plan, load) + cursor.offset * size, cursor.stride,
              (size_t)rows, (size_t)columns);
}

static void map_tile(const struct mapping *m, struct evaluator *evaluator, char *scratch,
                     int64_t tile)
{
    int64_t row = tile % m->down * m->rows, column = tile / m->down % m->across * m->columns;
    int64_t plane = tile / m->down / m->across, step = m->middle * m->width;
    int64_t start =
        (plane / m->middle * m->height + row) * step + plane % m->middle * m->width + column;
    int64_t rows = MIN(m->rows, m->height - row), columns = MIN(m->columns, m->width - column);
    char *out = m->plan.buffers[0];
    if (m->straight) {
        turn(m, m->turned[0], start, rows, columns, out + (size_t)start * m->plan.element_size,
             step);
        return;
    }
    const char *given[RILL_MAP_MAX_INPUTS] = {0};
    for (size_t i = 0; i < m->n_turned; scratch += tile_bytes(m, i++)) {
        turn(m, m->turned[i], start, rows, columns, scratch, m->lead);
        given[m->turned[i]->args[0]] = scratch;
    }
    evaluator->given = given;
    int64_t together = m->lead == step && columns == step ? rows : 1;
    for (; rows > 0; rows -= together, start += step) {
        evaluator->given_from = start;
        evaluate_into(evaluator, start, (size_t)(together * columns), NULL,
                      out + (size_t)start * m->plan.element_size);
        for (size_t i = 0; i < m->n_turned; i++)
            given[m->turned[i]->args[0]] += (size_t)m->lead * dtypes[m->turned[i]->dtype].size;
    }
    evaluator->given = NULL;
}

static rill_status tiles_part(size_t index, void *context)
{
    const struct mapping *m = context;
    const struct cpu *cpu = m->plan.cpu;
    size_t bytes = 0;
    for (size_t i = 0; !m->straight && i < m->n_turned; i++)
        bytes += tile_bytes(m, i);
    void *scratch = NULL;
    rill_status status = bytes ? cpu->host->borrow(cpu->device, bytes, &scratch) : RILL_OK;
    struct evaluator evaluator;
    if (!status && !(status = evaluator_open(&evaluator, &m->plan))) {
        int64_t first = (int64_t)index * m->tiles_per_part;
        for (int64_t tile = first; tile < MIN(first + m->tiles_per_part, m->tiles); tile++)
            map_tile(m, &evaluator, scratch, tile);
        evaluator_close(&evaluator);
    }
    if (scratch)
        cpu->host->give_back(cpu->device, scratch, bytes);
    return status;
}

/* One op on a few elements that lie in a row, or on a constant, needs no plan. */
static bool map_in_one_loop(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    const rill_map *map = kernel->before;
    const rill_step *last = &map->steps[map->n_steps - 1];
    if (map->rank > 1 || map->n_steps > 3 || last->opcode <= RILL_OP_WHERE ||
        last->opcode == RILL_OP_INDEX || kernel->in_place)
        return false;
    _Alignas(CACHE_LINE) char repeated[2][4 * KIB];
    const char *operands[2] = {0};
    size_t count = (size_t)*map->dims;
    for (size_t i = 0; i < last->n_args; i++) {
        const rill_step *step = &map->steps[last->args[i]];
        size_t size = step_size(step);
        if (count * size > sizeof *repeated || step->dtype == RILL_BOOL)
            return false;
        if (step->opcode == RILL_OP_CONSTANT) {
            cpu->moves->copies[size](repeated[i], 1, step->constant, 0, count);
            operands[i] = repeated[i];
        } else if (step->opcode == RILL_OP_LOAD &&
                   (*map->inputs[*step->args].strides == 1 || count == 1)) {
            const rill_operand *input = &map->inputs[*step->args];
            operands[i] = (char *)buffers[input->buffer] + input->offset * (ptrdiff_t)size;
        } else {
            return false;
        }
    }
    fpmode callers = fpmode_default();
    cpu_op_loop(cpu, last->opcode, map->steps[*last->args].dtype)(buffers[0], operands[0],
                                                                  operands[1], NULL, count);
    fpmode_restore(callers);
    return true;
}

static __attribute__((noinline)) rill_status
map_by_plan(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct mapping m;
    plan_init_last(&m.plan, cpu, kernel, buffers);
    m.plan.streams = !kernel->in_place && is_worth_streaming(&m.plan);
    find_turned(&m);
    if (!m.n_turned) {
        m.per_part = plan_part_length(&m.plan);
        return cpu->host->split(cpu->device, (size_t)CEIL_DIV(m.plan.count, m.per_part), map_part,
                                &m);
    }
    choose_tiles(&m);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(m.tiles, m.tiles_per_part), tiles_part,
                            &m);
}

rill_status cpu_map(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    return map_in_one_loop(cpu, kernel, buffers) ? RILL_OK : map_by_plan(cpu, kernel, buffers);
}
