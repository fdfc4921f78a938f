/* Counting values, or adding up their weights, in bins.
 *
 * Each part finds the slots of a block of values in a vector loop, and adds to a table of its own.
 * The tables are then added in order. Floats are summed in doubles, in parts that depend on the
 * shape alone.
 */
#include "kernels/cpu/evaluate.h"
#include "kernels/cpu/split.h"

/* Equal values in a row, as in a flat image, would each wait for the addition before. So a small
 * table has several totals for each slot, which the values take in turn. */
enum { LANES = 4, MOST_WITH_LANES = 2048 };

/* What a table holds. */
enum total { COUNTS /* uint32 */, INTEGERS /* uint64 */, FLOATS /* double */ };

struct binning {
    struct plan values, weights;
    const rill_kernel *kernel;
    struct bins bins;
    slots_fn *find;
    enum total total;
    size_t lanes;
    int64_t length, parts;
    size_t bytes; /* of a part's table */
    char *tables;
};

static size_t size_of(enum total total)
{
    return total == COUNTS ? sizeof(uint32_t) : sizeof(double);
}

/* ---- A part ---- */

#define ADDING(name, Total, Slot, term)                                                           \
    static ALWAYS_INLINE void name(Total *restrict table, const Slot *slots, const void *weights, \
                                   size_t n, size_t lanes)                                        \
    {                                                                                             \
        (void)weights;                                                                            \
        size_t i = 0;                                                                             \
        for (size_t first = 0; first + LANES <= n; first += LANES) {                              \
            i = first, table[slots[i] * lanes] += (term);                                         \
            i++, table[slots[i] * lanes + 1 % lanes] += (term);                                   \
            i++, table[slots[i] * lanes + 2 % lanes] += (term);                                   \
            i++, table[slots[i] * lanes + 3 % lanes] += (term);                                   \
        }                                                                                         \
        for (i = n - n % LANES; i < n; i++)                                                       \
            table[slots[i] * lanes] += (term);                                                    \
    }

ADDING(count_bytes, uint32_t, uint8_t, 1)
ADDING(count_slots, uint32_t, uint32_t, 1)
ADDING(add_integers, uint64_t, uint32_t, ((const uint64_t *)weights)[i])
ADDING(add_floats, double, uint32_t, ((const float *)weights)[i])
ADDING(add_doubles, double, uint32_t, ((const double *)weights)[i])

static ALWAYS_INLINE void add_block(const struct binning *b, void *table, const uint32_t *slots,
                                    const void *weights, size_t n, size_t lanes)
{
    if (!weights)
        count_slots(table, slots, NULL, n, lanes);
    else if (b->total == INTEGERS)
        add_integers(table, slots, weights, n, lanes);
    else if (b->kernel->dtype == RILL_FLOAT32)
        add_floats(table, slots, weights, n, lanes);
    else
        add_doubles(table, slots, weights, n, lanes);
}

/* `weights` may be NULL. */
static void add_blocks(const struct binning *b, struct evaluator *values, struct evaluator *weights,
                       int64_t first, int64_t end)
{
    void *table = memset(b->tables + (size_t)(first / b->length) * b->bytes, 0, b->bytes);
    bool are_bytes = !weights && !b->bins.edges && b->values.element_size == 1 && b->lanes == LANES;
    for (int64_t start = first; start < end; start += BLOCK) {
        _Alignas(CACHE_LINE) uint32_t slots[BLOCK];
        size_t n = (size_t)MIN(BLOCK, end - start);
        const void *block = evaluate_block(values, start, n);
        if (are_bytes) { /* the table has a slot for each, so none need be found */
            count_bytes((uint32_t *)table + LANES, block, NULL, n, LANES);
            continue;
        }
        b->find(slots, block, n, &b->bins);
        const void *terms = weights ? evaluate_block(weights, start, n) : NULL;
        if (b->lanes == LANES)
            add_block(b, table, slots, terms, n, LANES);
        else
            add_block(b, table, slots, terms, n, 1);
    }
}

static rill_status add_part(void *context, int64_t first, int64_t end)
{
    const struct binning *b = context;
    struct evaluator values, weights;
    rill_status status = evaluator_open(&values, &b->values);
    if (status)
        return status;
    if (b->total == COUNTS) {
        add_blocks(b, &values, NULL, first, end);
    } else if (!(status = evaluator_open(&weights, &b->weights))) {
        add_blocks(b, &values, &weights, first, end);
        evaluator_close(&weights);
    }
    evaluator_close(&values);
    return status;
}

/* ---- All the parts ---- */

#define GATHER(Out, Sum, Total)                                                                 \
    for (int64_t bin = first; bin < end; bin++) {                                               \
        Sum sum = 0;                                                                            \
        for (size_t part = 0; part < (size_t)b->parts; part++)                                  \
            for (size_t lane = 0; lane < b->lanes; lane++)                                      \
                sum += ((const Total *)(b->tables +                                             \
                                        part * b->bytes))[(size_t)(bin + 1) * b->lanes + lane]; \
        ((Out *)b->values.buffers[0])[bin] = (Out)sum;                                          \
    }

static rill_status add_tables(void *context, int64_t first, int64_t end)
{
    const struct binning *b = context;
    if (b->total == COUNTS)
        GATHER(uint64_t, uint64_t, uint32_t)
    else if (b->total == INTEGERS)
        GATHER(uint64_t, uint64_t, uint64_t)
    else if (b->kernel->dtype == RILL_FLOAT32)
        GATHER(float, double, double)
    else
        GATHER(double, double, double)
    return RILL_OK;
}

static void choose_search(struct binning *b, void *const buffers[])
{
    enum { CELLS_PER_BIN = 32, VALUES_PER_CELL = 16, MOST_CELLS = 1 << 20 };
    const struct bin_loops *loops = b->values.cpu->bins;
    rill_dtype dtype = map_dtype(b->values.map);
    if (b->kernel->kind == RILL_KERNEL_BINCOUNT) {
        b->find = loops->own[dtype];
        return;
    }
    const rill_operand *edges = &b->kernel->indexing->values;
    b->bins.edges =
        (const char *)buffers[edges->buffer] + edges->offset * (ptrdiff_t)b->values.element_size;
    bool is_even = loops->is_even[dtype] && loops->is_even[dtype](&b->bins);
    b->find = is_even ? loops->even[dtype] : loops->uneven[dtype];
    if (!is_even)
        b->bins.cells = (uint32_t)MIN(
            MIN(CELLS_PER_BIN * b->kernel->extent, b->values.count / VALUES_PER_CELL + 1),
            MOST_CELLS);
}

/* A part has several values for each total that it must clear and add up. Only a small table is
 * cheap enough to have a few parts for each worker, which evens their work out. */
static void choose_parts(struct binning *b)
{
    enum { VALUES_PER_TOTAL = 4, MOST_PARTS = 256, LONGEST = 1 << 30 /* for a count to fit */ };
    int64_t count = b->values.count, slots = b->bins.count + 2;
    if (b->values.element_size == 1)
        slots = MAX(slots, UINT8_MAX + 2);
    b->lanes = slots <= MOST_WITH_LANES && count >= VALUES_PER_TOTAL * LANES * slots ? LANES : 1;
    int64_t most = b->total == FLOATS
                       ? MOST_PARTS
                       : (int64_t)b->values.cpu->workers * (slots <= MOST_WITH_LANES ? 8 : 1);
    int64_t parts = MIN(count / MAX(PART_ELEMENTS, VALUES_PER_TOTAL * slots), most);
    b->length = ROUND_UP(MIN(CEIL_DIV(count, MAX(parts, 1)), LONGEST), BLOCK);
    b->parts = CEIL_DIV(count, b->length);
    /* Parts share no pair of lines, which some processors fetch together. */
    b->bytes = ROUND_UP((size_t)slots * b->lanes * size_of(b->total), 2 * CACHE_LINE);
}

bool cpu_accepts_bins(const rill_kernel *kernel)
{
    return kernel->extent < INT32_MAX - 2;
}

rill_status cpu_bins(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct binning b;
    b.kernel = kernel;
    b.bins = (struct bins){(int32_t)kernel->extent};
    b.total = !kernel->target ? COUNTS : dtype_is(kernel->dtype, KIND_FLOAT) ? FLOATS : INTEGERS;
    plan_init(&b.values, cpu, kernel->before, buffers);
    if (kernel->target)
        plan_init(&b.weights, cpu, kernel->target, buffers);
    choose_search(&b, buffers);
    choose_parts(&b);
    void *tables;
    size_t of_tables = (size_t)b.parts * b.bytes,
           bytes = of_tables + b.bins.cells * sizeof(uint32_t);
    rill_status status = cpu->host->borrow(cpu->device, bytes, &tables);
    if (status)
        return status;
    b.tables = tables;
    b.bins.starts = (uint32_t *)(b.tables + of_tables);
    if (b.bins.cells)
        cpu->bins->index[map_dtype(kernel->before)](&b.bins);
    if (!(status = split_range(cpu, b.values.count, b.length, add_part, &b)))
        status = split_range(cpu, kernel->extent, CEIL_DIV(PART_ELEMENTS, b.parts), add_tables, &b);
    cpu->host->give_back(cpu->device, tables, bytes);
    return status;
}
