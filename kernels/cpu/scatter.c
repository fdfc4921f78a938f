/* Adding terms by index. Each element gets its terms in order, and whether it is summed in a double
 * does not depend on how the work is cut. */
#include "base/fpmode.h"
#include "kernels/cpu/buckets.h"
#include "kernels/cpu/histogram.h"
#include "kernels/cpu/reader.h"
#include "kernels/cpu/reals.h"
#include "kernels/cpu/split.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

/* The most columns that a unit adds to: whole cache lines, and a long enough run. */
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
                                              double *totals, size_t floats, const int64_t *rows)
{
    uint64_t extent = (uint64_t)p->kernel->extent;
    int64_t wrap = wrap_of(p), count = p->kernel->indexing->count;
    const struct layout indices = p->indices, listed = p->listed;
    convert_unit(p, unit, totals, false);
    for (int64_t row = 0; row < count; row++) {
        int64_t its_row = rows ? rows[row] : row;
        for (int64_t column = 0; column < unit.width; column++) {
            const char *index = element_at(&indices, unit.outer, row, unit.column + column);
            const float *term =
                (const float *)element_at(&listed, unit.outer, its_row, unit.column + column);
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

/* The same, but only elements that get more than a few terms use their `totals`. */
static rill_status scatter_counted(const struct pairing *p, struct unit unit, double *totals,
                                   uint8_t *terms)
{
    enum { MANY = FEW_TERMS + 1 }; /* and one more, once its total has begun */
    int64_t wrap = wrap_of(p), count = p->kernel->indexing->count, extent = p->kernel->extent;
    memset(terms, 0, (size_t)(extent * unit.width));
    for (int64_t row = 0; row < count; row++) {
        for (int64_t column = 0; column < unit.width; column++) {
            const char *index = element_at(&p->indices, unit.outer, row, unit.column + column);
            if (place_of(index, wrap) >= (uint64_t)extent)
                return out_of_range(p, index);
            uint8_t *its = terms + (int64_t)place_of(index, wrap) * unit.width + column;
            *its += *its < MANY;
        }
    }
    for (int64_t row = 0; row < count; row++) {
        for (int64_t column = unit.column; column < unit.column + unit.width; column++) {
            int64_t place =
                (int64_t)place_of(element_at(&p->indices, unit.outer, row, column), wrap);
            size_t at = (size_t)(place * unit.width + column - unit.column);
            const float *term = (const float *)element_at(&p->listed, unit.outer, row, column);
            float *out = (float *)element_at(&p->indexed, unit.outer, place, column);
            double *total = totals + at * p->floats;
            for (size_t i = 0; i < p->floats; i++) {
                if (terms[at] < MANY)
                    out[i] += term[i];
                else
                    out[i] = (float)(total[i] = (terms[at] == MANY ? out[i] : total[i]) + term[i]);
            }
            terms[at] += terms[at] == MANY;
        }
    }
    return RILL_OK;
}

/* Rows that each have one index, and lie in a row. */
static rill_status add_rows(const struct pairing *p, struct unit unit)
{
    block_fn *add = cpu_op_loop(p->cpu, RILL_OP_ADD, p->kernel->dtype);
    const char *terms = element_at(&p->listed, unit.outer, 0, unit.column);
    struct run run = run_of(p, unit, 0);
    for (int64_t row = 0; row < p->kernel->indexing->count;
         row++, run.index += p->indices.strides[1]) {
        char *to = locate(p, &run);
        if (!to)
            return out_of_range(p, run.index);
        add(to, to, terms + listed_row(p, row) * p->listed.strides[1], NULL, (size_t)unit.width);
    }
    return RILL_OK;
}

static rill_status scatter_plainly(const struct pairing *p, struct unit unit)
{
    if (has_whole_rows(p) && p->listed.strides[2] == (ptrdiff_t)p->size)
        return add_rows(p, unit);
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

/* Whether an element of the unit may get more than a few terms. Elements share their counts, unless
 * the answer is for all or none, and so decides the bits. */
static rill_status find_crowding(const struct pairing *p, struct unit unit, struct room *room,
                                 bool *is_crowded)
{
    int64_t count = p->kernel->indexing->count, wrap = wrap_of(p);
    *is_crowded = true;
    if (count / FEW_TERMS > p->kernel->extent)
        return RILL_OK;
    int bits = MAX(63 - __builtin_clzll((uint64_t)(count * unit.width)), 1);
    size_t size = p->counts_terms ? (size_t)1 << bits : (size_t)(p->kernel->extent * unit.width);
    const uint64_t mixer = p->counts_terms ? UINT64_C(0x9e3779b97f4a7c15) : 1;
    const int shift = p->counts_terms ? 64 - bits : 0;
    rill_status status = make_room(p->cpu, room, size);
    if (status)
        return status;
    uint8_t *counts = memset(room->memory, 0, size);
    ptrdiff_t step = p->indices.strides[1];
    for (int64_t column = 0; column < unit.width; column++) {
        const char *index = element_at(&p->indices, unit.outer, 0, unit.column + column);
        for (int64_t row = 0; row < count; row++, index += step) {
            uint64_t element = place_of(index, wrap) * (uint64_t)unit.width + (uint64_t)column;
            uint64_t slot = element * mixer >> shift;
            if (slot >= size || ++counts[slot] > FEW_TERMS)
                return RILL_OK;
        }
    }
    *is_crowded = false;
    return RILL_OK;
}

/* Often all units have the same indices, and one look shows that doubles are not needed. */
static bool has_shared_indices(const struct pairing *p)
{
    const rill_kernel *k = p->kernel;
    return k->inner == 1 ? k->outer > 1 && !p->indices.strides[0]
                         : has_whole_rows(p) && (k->outer == 1 || !p->indices.strides[0]);
}

static rill_status look_for_crowding(const struct pairing *p, bool *is_crowded)
{
    struct room room = {0};
    rill_status status = find_crowding(p, (struct unit){.width = 1}, &room, is_crowded);
    free_room(p->cpu, &room);
    return status;
}

static rill_status choose_totals(struct pairing *p)
{
    bool is_crowded = true;
    rill_status status =
        p->floats && has_shared_indices(p) ? look_for_crowding(p, &is_crowded) : RILL_OK;
    p->floats *= is_crowded;
    return status;
}

static rill_status scatter_floats(const struct pairing *p, struct unit unit, struct room *room)
{
    int64_t count = p->kernel->indexing->count, extent = p->kernel->extent;
    size_t row_bytes = (size_t)unit.width * p->floats * sizeof(double);
    bool is_crowded = true;
    rill_status status;
    if (p->counts_terms && has_whole_rows(p)) {
        size_t counts = ROUND_UP((size_t)extent * sizeof(int64_t), CACHE_LINE);
        status =
            make_room(p->cpu, room, counts + (size_t)MIN(extent, count / FEW_TERMS) * row_bytes);
        return status
                   ? status
                   : scatter_rows(p, unit, room->memory, (double *)((char *)room->memory + counts));
    }
    if (p->counts_terms && (status = find_crowding(p, unit, room, &is_crowded)))
        return status;
    if (!is_crowded)
        return scatter_plainly(p, unit);
    size_t bytes = (size_t)extent * row_bytes;
    if ((status = make_room(p->cpu, room, bytes + (size_t)(p->counts_terms * extent * unit.width))))
        return status;
    if (p->counts_terms)
        return scatter_counted(p, unit, room->memory, (uint8_t *)room->memory + bytes);
    if (p->floats == 1 && p->kernel->inner == 1) /* the commonest gets a loop of its own */
        return scatter_wide(p, (struct unit){unit.outer, 0, 1}, room->memory, 1, NULL);
    if (p->rows)
        return scatter_wide(p, unit, room->memory, p->floats, p->rows);
    return p->floats == 1 ? scatter_wide(p, unit, room->memory, 1, NULL)
                          : scatter_wide(p, unit, room->memory, 2, NULL);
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
    int64_t column = index % p->bands * p->band;
    return (struct unit){index / p->bands, column, MIN(p->band, p->kernel->inner - column)};
}

typedef rill_status unit_fn(const struct pairing *p, struct unit unit, struct room *room);

static rill_status add_unit(const struct pairing *p, struct unit unit, struct room *room)
{
    return p->floats ? scatter_floats(p, unit, room) : scatter_plainly(p, unit);
}

static rill_status each_unit(const struct pairing *p, int64_t first, int64_t end, unit_fn *run)
{
    struct room room = {0};
    rill_status status = RILL_OK;
    for (int64_t i = first; !status && i < end; i++)
        status = run(p, unit_of(p, i), &room);
    free_room(p->cpu, &room);
    return status;
}

static bool has_overflowed(const struct pairing *p)
{
    return fpmode_take_overflow() && dtype_is(p->kernel->dtype, KIND_INEXACT);
}

static rill_status scatter_units(void *context, int64_t first, int64_t end)
{
    const struct pairing *p = context;
    fpmode_take_overflow();
    rill_status status = each_unit(p, first, end, add_unit);
    return !status && has_overflowed(p) ? each_unit(p, first, end, redo_unit) : status;
}

/* ---- In buckets. Each may set a flag, which the end of the split publishes. ---- */

static rill_status look_in_bucket(const struct pairing *bucket, void *any_is_crowded)
{
    bool is_crowded;
    rill_status status = look_for_crowding(bucket, &is_crowded);
    if (is_crowded)
        atomic_store_explicit((atomic_bool *)any_is_crowded, true, memory_order_relaxed);
    return status;
}

static rill_status add_bucket(const struct pairing *bucket, void *any_overflow)
{
    fpmode_take_overflow();
    rill_status status = each_unit(bucket, 0, bucket->bands, add_unit);
    if (has_overflowed(bucket))
        atomic_store_explicit((atomic_bool *)any_overflow, true, memory_order_relaxed);
    return status;
}

static rill_status scatter_in_buckets(size_t index, void *context)
{
    struct pairing p = *(const struct pairing *)context;
    int64_t first = (int64_t)index * p.bands, end = first + p.bands;
    struct buckets buckets;
    rill_status status = buckets_open(&buckets, &p, (int64_t)index);
    if (status == RILL_ERR_MEMORY && !(status = choose_totals(&p)))
        return scatter_units(&p, first, end);
    if (status)
        return status;
    atomic_bool is_crowded = false, overflows = false;
    if (p.floats && !p.counts_terms && has_shared_indices(&p)) {
        status = buckets_run(&buckets, look_in_bucket, &is_crowded);
        p.floats *= is_crowded;
    }
    status = status ? status : buckets_run(&buckets, add_bucket, &overflows);
    buckets_close(&buckets);
    return !status && overflows ? each_unit(&p, first, end, redo_unit) : status;
}

rill_status cpu_scatter(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    enum { LONG_ROW = 16 };
    struct pairing p = pair_up(cpu, kernel, buffers);
    int64_t count = kernel->indexing->count;
    p.adds_as = dtype_is(kernel->dtype, KIND_INTEGER) ? dtype_with(RILL_KIND_UNSIGNED, p.size)
                                                      : kernel->dtype;
    if (dtype_real(kernel->dtype) == RILL_FLOAT32 && count > FEW_TERMS)
        p.floats = p.size / sizeof(float);
    p.counts_terms =
        count < kernel->extent / 2 || (has_whole_rows(&p) && kernel->inner >= LONG_ROW);
    rill_status status = cpu_map(cpu, kernel, buffers);
    if (status)
        return status;
    bool suits_buckets = cut_scatter(&p, UNIT_WIDTH);
    if (histogram_suits(&p))
        return histogram_add(&p, add_bucket);
    if (suits_buckets)
        return cpu->host->split(cpu->device, (size_t)kernel->outer, scatter_in_buckets, &p);
    status = choose_totals(&p);
    return status
               ? status
               : split_range(cpu, kernel->outer * p.bands, units_per_part(&p), scatter_units, &p);
}
