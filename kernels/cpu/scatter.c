#include "base/fpmode.h"
#include "kernels/cpu/pairing.h"
#include "kernels/cpu/reader.h"
#include "kernels/cpu/reals.h"

#include <math.h>
#include <string.h>

/* Columns that one part of a scatter adds to: whole cache lines, and a long enough run. */
enum { UNIT_WIDTH = 256 };

#define ADD_IN(dtype, unused) \
    case RILL_##dtype: FOR_EACH_PAIR(*(dtype##_T *)indexed += *(const dtype##_T *)run.listed);

static ALWAYS_INLINE rill_status scatter_run(const struct pairing *p, struct run run)
{
    switch (p->adds_as) {
        UNSIGNED(ADD_IN, 0)
        FLOATS(ADD_IN, 0)
        COMPLEXES(ADD_IN, 0)
    default: return RILL_ERR_UNSUPPORTED;
    }
}

/* One `outer` index and a band of columns. No two units add to one element, and each adds in order.
 */
struct unit {
    int64_t outer, column, width;
};

static bool has_whole_rows(const struct pairing *p)
{
    return p->kernel->inner > 1 && !p->indices.strides[2];
}

static int64_t runs_in(const struct pairing *p)
{
    return p->kernel->inner == 1 ? 1 : p->kernel->indexing->count;
}

static struct run run_of(const struct pairing *p, struct unit unit, int64_t row)
{
    return run_at(p, unit.outer, row, unit.column,
                  p->kernel->inner == 1 ? p->kernel->indexing->count : unit.width);
}

/* A float32 stops growing once its terms are below its last place, so an element that gets more
 * than this many is summed in a double. A sum's own chains are as long. */
enum { FEW_TERMS = 16 };

/* The position along the extent, which the caller checks. */
static ALWAYS_INLINE uint64_t place_of(const char *index, int64_t wrap)
{
    int64_t place = *(const int64_t *)index;
    return (uint64_t)(place < 0 ? place + wrap : place);
}

static int64_t wrap_of(const struct pairing *p)
{
    return p->kernel->indexing->wraps ? p->kernel->extent : 0;
}

/* Copy a row of the result to doubles, or back. */
static void convert_row(const struct pairing *p, void *row, double *totals, size_t reals, bool back)
{
    if (back)
        cpu_cast_loop(p->cpu, RILL_FLOAT64, RILL_FLOAT32)(row, totals, NULL, NULL, reals);
    else
        cpu_cast_loop(p->cpu, RILL_FLOAT32, RILL_FLOAT64)(totals, row, NULL, NULL, reals);
}

/* Whole rows have one index. `terms` has room to count each place's. */
static rill_status scatter_rows(const struct pairing *p, struct unit unit, int64_t *terms,
                                double *totals)
{
    int64_t count = p->kernel->indexing->count, extent = p->kernel->extent, wrap = wrap_of(p);
    const char *indices = element_at(&p->indices, unit.outer, 0, 0);
    ptrdiff_t step = p->indices.strides[1];
    memset(terms, 0, (size_t)extent * sizeof *terms);
    for (int64_t row = 0; row < count; row++) {
        uint64_t place = place_of(indices + row * step, wrap);
        if (place >= (uint64_t)extent)
            return out_of_range(p, indices + row * step);
        terms[place]++;
    }
    size_t reals = (size_t)unit.width * p->floats;
    int64_t used = 0; /* once a place has a row of totals, its count gives way to ~that row */
    block_fn *add_floats = cpu_op_loop(p->cpu, RILL_OP_ADD, RILL_FLOAT32);
    fold_fn *add = p->cpu->folds->folds[RILL_KERNEL_SUM][RILL_FLOAT32].across;
    for (int64_t row = 0; row < count; row++) {
        int64_t place = (int64_t)place_of(indices + row * step, wrap);
        struct run run = run_of(p, unit, row);
        char *to = run.indexed + place * p->indexed.strides[1];
        if (terms[place] > FEW_TERMS) {
            convert_row(p, to, totals + (size_t)used * reals, reals, false);
            terms[place] = ~used++;
        }
        _Alignas(CACHE_LINE) float dense[2 * UNIT_WIDTH];
        const void *term = run.listed;
        if (run.listed_step != (ptrdiff_t)p->size) {
            p->cpu->moves->copies[p->size](dense, 1, term, run.listed_step / (ptrdiff_t)p->size,
                                           (size_t)run.n);
            term = dense;
        }
        if (terms[place] >= 0)
            add_floats(to, to, term, NULL, reals);
        else
            add(totals + (size_t)~terms[place] * reals, NULL, term, reals, 0, false);
    }
    for (int64_t place = 0; used > 0 && place < extent; place++)
        if (terms[place] < 0)
            convert_row(p, element_at(&p->indexed, unit.outer, place, unit.column),
                        totals + (size_t)~terms[place] * reals, reals, true);
    return RILL_OK;
}

static void convert_unit(const struct pairing *p, struct unit unit, double *totals, bool back)
{
    int64_t rows = unit.width == p->kernel->inner ? 1 : p->kernel->extent;
    size_t reals = (size_t)(unit.width * p->kernel->extent / rows) * p->floats;
    for (int64_t row = 0; row < rows; row++)
        convert_row(p, element_at(&p->indexed, unit.outer, row, unit.column),
                    totals + (size_t)row * reals, reals, back);
}

/* Each element has its own index, and `totals` has room for the whole unit. */
static ALWAYS_INLINE rill_status scatter_wide(const struct pairing *p, struct unit unit,
                                              double *totals, size_t floats)
{
    uint64_t extent = (uint64_t)p->kernel->extent;
    int64_t wrap = wrap_of(p), count = p->kernel->indexing->count;
    const struct layout indices = p->indices, listed = p->listed;
    convert_unit(p, unit, totals, false);
    for (int64_t row = 0; row < count; row++) {
        for (int64_t column = 0; column < unit.width; column++) {
            const char *index = element_at(&indices, unit.outer, row, unit.column + column);
            const float *term =
                (const float *)element_at(&listed, unit.outer, row, unit.column + column);
            uint64_t place = place_of(index, wrap);
            if (place >= extent)
                return out_of_range(p, index);
            for (size_t i = 0; i < floats; i++)
                totals[((int64_t)place * unit.width + column) * (int64_t)floats + (int64_t)i] +=
                    term[i];
        }
    }
    convert_unit(p, unit, totals, true);
    return RILL_OK;
}

/* Rows that each have one index, and lie in a row. */
static rill_status add_rows(const struct pairing *p, struct run run)
{
    block_fn *add = cpu_op_loop(p->cpu, RILL_OP_ADD, p->kernel->dtype);
    size_t width = (size_t)run.n;
    run = (struct run){run.index,
                       run.listed,
                       run.indexed,
                       p->indices.strides[1],
                       p->listed.strides[1],
                       0,
                       p->kernel->indexing->count};
    FOR_EACH_PAIR(add(indexed, indexed, run.listed, NULL, width));
}

static rill_status scatter_plainly(const struct pairing *p, struct unit unit)
{
    if (has_whole_rows(p) && p->listed.strides[2] == (ptrdiff_t)p->size)
        return add_rows(p, run_of(p, unit, 0));
    rill_status status = RILL_OK;
    for (int64_t row = 0; !status && row < runs_in(p); row++)
        status = scatter_run(p, run_of(p, unit, row));
    return status;
}

/* Memory that a part keeps from one unit to the next. */
struct room {
    void *memory;
    size_t bytes;
};

static void free_room(const struct cpu *cpu, const struct room *room)
{
    if (room->bytes)
        cpu->host->give_back(cpu->device, room->memory, room->bytes);
}

static rill_status make_room(const struct cpu *cpu, struct room *room, size_t bytes)
{
    if (room->memory && bytes <= room->bytes)
        return RILL_OK;
    free_room(cpu, room);
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room->memory);
    room->bytes = status ? 0 : bytes;
    return status;
}

/* Whether an element of the unit may get more than a few terms. Elements share their counts. */
static rill_status find_crowding(const struct pairing *p, struct unit unit, struct room *room,
                                 bool *is_crowded)
{
    int64_t count = p->kernel->indexing->count, wrap = wrap_of(p);
    *is_crowded = true;
    if (count / FEW_TERMS > p->kernel->extent)
        return RILL_OK;
    int bits = MAX(63 - __builtin_clzll((uint64_t)(count * unit.width)), 1);
    rill_status status = make_room(p->cpu, room, (size_t)1 << bits);
    if (status)
        return status;
    uint8_t *counts = memset(room->memory, 0, (size_t)1 << bits);
    ptrdiff_t step = p->indices.strides[1];
    for (int64_t column = 0; column < unit.width; column++) {
        const char *index = element_at(&p->indices, unit.outer, 0, unit.column + column);
        for (int64_t row = 0; row < count; row++, index += step) {
            uint64_t element = place_of(index, wrap) * (uint64_t)unit.width + (uint64_t)column;
            if (++counts[element * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits)] > FEW_TERMS)
                return RILL_OK;
        }
    }
    *is_crowded = false;
    return RILL_OK;
}

/* Often all units have the same indices, and one look shows that doubles are not needed. */
static rill_status choose_totals(struct pairing *p)
{
    const rill_kernel *k = p->kernel;
    if (dtype_real(k->dtype) != RILL_FLOAT32 || k->indexing->count <= FEW_TERMS)
        return RILL_OK;
    bool is_crowded = true;
    struct room room = {0};
    rill_status status = RILL_OK;
    if (k->inner == 1 ? k->outer > 1 && !p->indices.strides[0]
                      : has_whole_rows(p) && (k->outer == 1 || !p->indices.strides[0]))
        status = find_crowding(p, (struct unit){.width = 1}, &room, &is_crowded);
    p->floats = is_crowded ? p->size / sizeof(float) : 0;
    free_room(p->cpu, &room);
    return status;
}

static rill_status scatter_floats(const struct pairing *p, struct unit unit, struct room *room)
{
    enum { LONG_ROW = 16 };
    int64_t count = p->kernel->indexing->count, extent = p->kernel->extent;
    size_t row_bytes = (size_t)unit.width * p->floats * sizeof(double);
    bool is_sparse = count < extent / 2, is_crowded = true;
    rill_status status;
    if (has_whole_rows(p) && (is_sparse || unit.width >= LONG_ROW)) {
        size_t counts = ROUND_UP((size_t)extent * sizeof(int64_t), CACHE_LINE);
        status =
            make_room(p->cpu, room, counts + (size_t)MIN(extent, count / FEW_TERMS) * row_bytes);
        return status
                   ? status
                   : scatter_rows(p, unit, room->memory, (double *)((char *)room->memory + counts));
    }
    if (is_sparse && (status = find_crowding(p, unit, room, &is_crowded)))
        return status;
    if (!is_crowded)
        return scatter_plainly(p, unit);
    if ((status = make_room(p->cpu, room, (size_t)extent * row_bytes)))
        return status;
    if (p->floats == 1 && unit.width == 1) /* the commonest gets a loop of its own */
        return scatter_wide(p, (struct unit){unit.outer, unit.column, 1}, room->memory, 1);
    return p->floats == 1 ? scatter_wide(p, unit, room->memory, 1)
                          : scatter_wide(p, unit, room->memory, 2);
}

/* After an overflow: add up the unit again, scaled down, and replace what is not finite. */
static rill_status redo_unit(const struct pairing *p, struct unit unit, struct room *room)
{
    const double scale = 0x1p-64;
    const rill_kernel *k = p->kernel;
    int64_t parts = dtype_is(k->dtype, KIND_COMPLEX) ? 2 : 1, reals = unit.width * parts;
    struct plan plan;
    struct reader reader;
    plan_init(&plan, p->cpu, k->before, p->buffers);
    rill_status status = make_room(p->cpu, room, (size_t)(k->extent * reals) * sizeof(double));
    if (status || (status = reader_open(&reader, &plan)))
        return status;
    double *totals = room->memory;
    for (int64_t place = 0; place < k->extent; place++) {
        const void *first = read_values(
            &reader, (unit.outer * k->extent + place) * k->inner + unit.column, (size_t)unit.width);
        for (int64_t i = 0; i < reals; i++)
            totals[place * reals + i] = real_at(k->dtype, first, i) * scale;
    }
    evaluator_close(&reader.evaluator);
    for (int64_t row = 0; row < k->indexing->count; row++) {
        for (int64_t i = 0; i < reals; i++) {
            int64_t column = unit.column + i / parts;
            uint64_t place = place_of(element_at(&p->indices, unit.outer, row, column), wrap_of(p));
            totals[(int64_t)place * reals + i] +=
                real_at(k->dtype, element_at(&p->listed, unit.outer, row, column), i % parts) *
                scale;
        }
    }
    for (int64_t place = 0; place < k->extent; place++) {
        char *out = element_at(&p->indexed, unit.outer, place, unit.column);
        for (int64_t i = 0; i < reals; i++)
            if (!isfinite(real_at(k->dtype, out, i)))
                set_real(k->dtype, out, i, totals[place * reals + i] / scale);
    }
    return RILL_OK;
}

static struct unit unit_of(const struct pairing *p, int64_t index)
{
    int64_t column = index % p->bands * UNIT_WIDTH;
    return (struct unit){index / p->bands, column, MIN(UNIT_WIDTH, p->kernel->inner - column)};
}

static rill_status scatter_part(size_t index, void *context)
{
    const struct pairing *p = context;
    int64_t first = (int64_t)index * p->units_per_part;
    int64_t end = MIN(first + p->units_per_part, p->kernel->outer * p->bands);
    struct room room = {0};
    rill_status status = RILL_OK;
    fpmode_take_overflow();
    for (int64_t i = first; !status && i < end; i++)
        status =
            p->floats ? scatter_floats(p, unit_of(p, i), &room) : scatter_plainly(p, unit_of(p, i));
    bool has_overflowed = fpmode_take_overflow() && dtype_is(p->kernel->dtype, KIND_INEXACT);
    for (int64_t i = first; has_overflowed && !status && i < end; i++)
        status = redo_unit(p, unit_of(p, i), &room);
    free_room(p->cpu, &room);
    return status;
}

rill_status cpu_scatter(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct pairing p = pair_up(cpu, kernel, buffers);
    p.adds_as = dtype_is(kernel->dtype, KIND_INTEGER) ? dtype_with(RILL_KIND_UNSIGNED, p.size)
                                                      : kernel->dtype;
    p.bands = CEIL_DIV(kernel->inner, UNIT_WIDTH);
    p.units_per_part =
        MAX(PART_ELEMENTS / (kernel->indexing->count * MIN(kernel->inner, UNIT_WIDTH)), 1);
    size_t parts = (size_t)CEIL_DIV(kernel->outer * p.bands, p.units_per_part);
    rill_status status = cpu_map(cpu, kernel, buffers);
    status = status ? status : choose_totals(&p);
    return status ? status : cpu->host->split(cpu->device, parts, scatter_part, &p);
}
