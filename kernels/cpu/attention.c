/* Cutting attention into bands of queries, and mixing the values by their weights. The work and the
 * scratch space depend on how much of a cache is in use, and not on its capacity. */
#include "kernels/cpu/attention.h"

#include "base/fpmode.h"
#include "base/number.h"
#include "base/shape.h"
#include "base/util.h"
#include "kernels/cpu/products/redo.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Each band packs the keys and values again, so it must not be short. But its weights take no more
 * than BAND_BYTES, or else than those keys and values do. A causal one is shorter, since it
 * computes scores that its first queries do not see. */
enum { BAND_ROWS = PATCH_ROWS, BAND_BYTES = 4 * MIB, PART_WORK = 1 << 20 };

/* A causal band stops at a multiple of this many keys, which keeps its rows aligned. */
enum { KEY_STEP = 32 };

/* A long float32 sum stops growing, so the values are mixed this many at a time. A few queries
 * take shorter chains, which are the only work that they have to share. At half this
 * length, 32 heads of one query took a tenth longer. */
enum { LONGEST_CHAIN = 1 << 16, SHORT_CHAIN = 1 << 12, FEW_QUERIES = 8 };

/* Of a query and a value together. With more, a band of those would not stay in a cache. */
enum { DEEPEST_FLASH = 1024 };

struct attending {
    const struct cpu *cpu;
    const rill_kernel *kernel;
    void *const *buffers;
    int64_t longest; /* of the lengths */
    bool is_flash;
    int64_t rows, down, bands, bands_per_part;
};

static size_t element_size(const struct band *band)
{
    return dtypes[band->kernel->dtype].size;
}

/* ---- Mixing ---- */

/* The keys from `first` on, as many as are summed in one chain. */
static rill_status mix_chain(const struct band *band, const struct stored *values, int64_t first,
                             void *out, int64_t lead)
{
    const rill_kernel *k = band->kernel;
    size_t size = element_size(band);
    int64_t step = values->layout.transposed ? 1 : values->layout.lead;
    struct gemm g = {k->dtype,
                     (int)band->rows,
                     (int)k->attention->width,
                     (int)MIN(band->keys - first, band->chain),
                     &(rill_matrix){.lead = band->lead},
                     &values->layout,
                     band->weights + (size_t)first * size,
                     (const char *)values->at + (size_t)(first * step) * size,
                     out,
                     (int)lead};
    fpmode_take_overflow();
    rill_status status = gemm_multiply(band->cpu, &g, NULL);
    if (!status && fpmode_take_overflow())
        redo_product(&g);
    return status;
}

struct mixing {
    const struct band *band;
    const struct stored *values;
    char *parts; /* [chains, rows, width] */
};

static rill_status mix_part(void *context, int64_t first, int64_t end)
{
    (void)end;
    const struct mixing *m = context;
    int64_t width = m->band->kernel->attention->width;
    size_t at = (size_t)(first / m->band->chain * m->band->rows * width);
    return mix_chain(m->band, m->values, first, m->parts + at * element_size(m->band), width);
}

static rill_status mix_weights(const struct band *band, const struct stored *values, char *out)
{
    const struct cpu *cpu = band->cpu;
    const rill_attending *a = band->kernel->attention;
    if (band->keys <= band->chain)
        return mix_chain(band, values, 0, out, a->out.lead);
    rill_dtype dtype = band->kernel->dtype;
    size_t count = (size_t)(band->rows * a->width), part_bytes = count * element_size(band);
    int64_t chains = CEIL_DIV(band->keys, band->chain);
    size_t bytes = count * sizeof(double) + (size_t)chains * part_bytes;
    void *scratch;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &scratch);
    if (status)
        return status;
    double *totals = scratch;
    struct mixing m = {band, values, (char *)(totals + count)};
    status = band_in_chains(band, mix_part, &m);
    for (int64_t i = 0; !status && i < chains; i++)
        cpu->folds->folds[RILL_KERNEL_SUM][dtype].across(
            totals, NULL, m.parts + (size_t)i * part_bytes, count, 0, i == 0);
    for (int64_t i = 0; !status && i < (int64_t)count; i++)
        set_real(dtype, out, i / a->width * a->out.lead + i % a->width, totals[i]);
    cpu->host->give_back(cpu->device, scratch, bytes);
    return status;
}

/* One of the band's queries, as a band. */
static struct band row_of(const struct band *band, int64_t row)
{
    struct band one = *band;
    one.rows = 1;
    one.last_seen += row;
    one.queries.at = (const float *)one.queries.at + matrix_offset(&one.queries.layout, row, 0);
    if (one.mask)
        one.mask += row * mask_strides(band)[0] *
                    (ptrdiff_t)dtypes[band->kernel->attention->mask_dtype].size;
    return one;
}

static bool is_finite(const struct band *band, const char *out, int64_t first, int64_t rows)
{
    const rill_attending *a = band->kernel->attention;
    const struct statistic_loops *loops = &band->cpu->folds->statistics[band->kernel->dtype];
    int64_t together = a->out.lead == a->width ? rows : 1;
    for (int64_t row = first; row < first + rows; row += together)
        if (!loops->all_finite(out + (size_t)(row * a->out.lead) * element_size(band),
                               (size_t)(together * a->width)))
            return false;
    return true;
}

/* With FlashAttention, only a query whose result is not finite has its weights stored. */
static rill_status mix(const struct band *band, const struct stored *values, char *out)
{
    if (!band->flash_room)
        return mix_weights(band, values, out);
    size_t lead = (size_t)band->kernel->attention->out.lead * sizeof(float);
    rill_status status = RILL_OK;
    for (int64_t row = flash_attend(band, values, (float *)out) ? 0 : band->rows;
         !status && row-- > 0;) {
        struct band one = row_of(band, row);
        if (!is_finite(band, out, row, 1) && !(status = band_weigh(&one)))
            status = mix_weights(&one, values, out + (size_t)row * lead);
    }
    return status;
}

/* Add a value's infinities and NaNs to the results of the queries that see it. */
static void pass_on(const struct band *band, const struct stored *values, int64_t key, char *out)
{
    const rill_attending *a = band->kernel->attention;
    rill_dtype dtype = band->kernel->dtype;
    for (int64_t row = 0; row < band->rows; row++) {
        for (int64_t column = band_hides(band, row, key) ? 0 : a->width; column-- > 0;) {
            double x = stored_at(dtype, values, key, column);
            int64_t at = row * a->out.lead + column;
            if (!isfinite(x))
                set_real(dtype, out, at, real_at(dtype, out, at) + x);
        }
    }
}

/* A weight of 0 does not cancel an infinity or a NaN, so only the finite values are mixed. Their
 * copy is stored in the same order, which keeps the bits of the other results. */
static rill_status mix_with_care(const struct band *band, const struct stored *values, char *out)
{
    const struct cpu *cpu = band->cpu;
    rill_dtype dtype = band->kernel->dtype;
    int64_t keys = band->keys, width = band->kernel->attention->width;
    size_t bytes = ((size_t)width * element_size(band) + 1) * (size_t)keys;
    void *copy;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &copy);
    if (status)
        return status;
    bool *has_others = memset((char *)copy + bytes - keys, 0, (size_t)keys);
    bool transposed = values->layout.transposed;
    for (int64_t key = 0; key < keys; key++) {
        for (int64_t column = 0; column < width; column++) {
            double x = stored_at(dtype, values, key, column);
            set_real(dtype, copy, transposed ? column * keys + key : key * width + column,
                     isfinite(x) ? x : 0);
            has_others[key] |= !isfinite(x);
        }
    }
    struct stored finite = {copy, {.lead = transposed ? keys : width, .transposed = transposed}};
    status = mix(band, &finite, out);
    for (int64_t key = 0; !status && key < keys; key++)
        if (has_others[key])
            pass_on(band, values, key, out);
    cpu->host->give_back(cpu->device, copy, bytes);
    return status;
}

/* A hidden value that has an effect makes a NaN, so finite results need no more thought. */
static rill_status mix_what_is_seen(const struct band *band, const struct stored *values, char *out)
{
    if (!attention_hides(band->kernel->attention))
        return mix(band, values, out);
    if (band->flash_room && flash_attend(band, values, (float *)out))
        return RILL_OK;
    rill_status status = band->flash_room ? RILL_OK : mix_weights(band, values, out);
    return status || is_finite(band, out, 0, band->rows) ? status
                                                         : mix_with_care(band, values, out);
}

/* ---- One band ---- */

static char *start_of(const struct attending *t, const rill_operand *operand, rill_dtype dtype,
                      int64_t batch)
{
    int64_t offset = batch_offset(t->kernel->product, operand, batch);
    return (char *)t->buffers[operand->buffer] + offset * (ptrdiff_t)dtypes[dtype].size;
}

static int64_t length_of(const struct attending *t, int64_t batch)
{
    const rill_operand *lengths = &t->kernel->attention->lengths;
    return lengths->buffer ? *(const int64_t *)start_of(t, lengths, RILL_INT64, batch)
                           : t->kernel->product->n;
}

static bool is_narrow(const rill_kernel *kernel)
{
    return kernel->attention->cache_dtype != kernel->dtype;
}

/* The first rows and columns of the keys or the values, in the kernel's dtype. */
static struct stored widened(const struct attending *t, const rill_matrix *matrix, int64_t batch,
                             int64_t rows, int64_t columns, char *room)
{
    rill_dtype from = t->kernel->attention->cache_dtype, to = t->kernel->dtype;
    const char *first = start_of(t, &matrix->batch, from, batch);
    if (from == to)
        return (struct stored){first, *matrix};
    int64_t lines = matrix->transposed ? columns : rows, lead = matrix->transposed ? rows : columns;
    int64_t together = lead == matrix->lead ? lines : 1;
    block_fn *cast = cpu_cast_loop(t->cpu, from, to);
    for (int64_t line = 0; line < lines; line += together)
        cast(room + (size_t)(line * lead) * dtypes[to].size,
             first + (size_t)(line * matrix->lead) * dtypes[from].size, NULL, NULL,
             (size_t)(together * lead));
    return (struct stored){room, {.lead = lead, .transposed = matrix->transposed}};
}

/* Find the band's queries, its mask, and how many keys it needs. */
static void place_band(const struct attending *t, struct band *band, int64_t batch, int64_t first)
{
    const rill_attending *a = t->kernel->attention;
    const rill_product *p = t->kernel->product;
    int64_t length = length_of(t, batch);
    band->rows = MIN(t->rows, p->m - first);
    band->last_seen = first + a->diagonal + (a->lengths.buffer ? length : 0);
    band->keys = a->is_causal
                     ? MIN(ROUND_UP(MAX(band->last_seen + band->rows, 0), KEY_STEP), length)
                     : length;
    band->queries =
        (struct stored){matrix_element(t->kernel, t->buffers, &p->a, batch, first, 0), p->a};
    if (a->mask.buffer)
        band->mask = start_of(t, &a->mask, a->mask_dtype, batch) +
                     first * a->mask.strides[p->rank] * (ptrdiff_t)dtypes[a->mask_dtype].size;
}

static void clear_columns(const struct band *band, char *out, int64_t first, int64_t end)
{
    int64_t lead = band->kernel->attention->out.lead;
    for (int64_t row = 0; first < end && row < band->rows; row++)
        memset(out + (size_t)(row * lead + first) * element_size(band), 0,
               (size_t)(end - first) * element_size(band));
}

static void find_next_band(const struct attending *t, struct band *band, int64_t index)
{
    const rill_product *p = t->kernel->product;
    int64_t next = MIN(index + 1, t->bands - 1), batch = next / t->down;
    band->to_next_queries =
        matrix_element(t->kernel, t->buffers, &p->a, batch, next % t->down * t->rows, 0) -
        (const char *)band->queries.at;
    band->to_next_keys = is_narrow(t->kernel) ? 0
                                              : start_of(t, &p->b.batch, t->kernel->dtype, batch) -
                                                    (const char *)band->transposed_keys.at;
}

/* `room` is for the keys and the values, if they must be widened. */
static rill_status attend_band(const struct attending *t, struct band band, int64_t index,
                               char *room)
{
    const rill_attending *a = t->kernel->attention;
    const rill_product *p = t->kernel->product;
    int64_t batch = index / t->down, first = index % t->down * t->rows;
    char *out = matrix_element(t->kernel, t->buffers, &a->out, batch, first, 0);
    bool mixes = t->kernel->kind == RILL_KERNEL_ATTENTION;
    place_band(t, &band, batch, first);
    band.weights = mixes ? band.weights : out;
    band.lead = mixes ? band.keys : a->out.lead;
    if (!mixes || !band.keys)
        clear_columns(&band, out, band.keys, mixes ? a->width : p->n);
    if (!band.keys)
        return RILL_OK;
    band.transposed_keys = widened(t, &p->b, batch, p->k, band.keys, room);
    if (t->is_flash)
        find_next_band(t, &band, index);
    rill_status status = t->is_flash ? RILL_OK : band_weigh(&band);
    if (status || !mixes)
        return status;
    room += t->is_flash && is_narrow(t->kernel) ? (size_t)(p->k * band.keys) * sizeof(float) : 0;
    struct stored values = widened(t, &a->values, batch, band.keys, a->width, room);
    return mix_what_is_seen(&band, &values, out);
}

/* ---- All the bands ---- */

static char *filled(const struct attending *t, char *row, double value, int64_t n)
{
    unsigned char element[LARGEST_ELEMENT];
    dtype_encode(t->kernel->dtype, value, element);
    t->cpu->moves->copies[dtypes[t->kernel->dtype].size](row, 1, element, 0, (size_t)n);
    return row;
}

static rill_status attend_part(size_t index, void *context)
{
    const struct attending *t = context;
    const struct cpu *cpu = t->cpu;
    const rill_kernel *k = t->kernel;
    size_t row_bytes = ROUND_UP((size_t)t->longest * dtypes[k->dtype].size, CACHE_LINE);
    int64_t depth = k->product->k, width = k->attention->width;
    size_t weights = k->kind != RILL_KERNEL_ATTENTION ? 0 : t->is_flash ? 1 : (size_t)t->rows;
    size_t widening = !is_narrow(k) ? 0 : (size_t)(t->is_flash ? depth + width : MAX(depth, width));
    size_t in_rows = (3 + weights + widening) * row_bytes;
    size_t bytes = in_rows + (t->is_flash ? flash_bytes(k) : 0);
    _Alignas(CACHE_LINE) char small[8 * KIB];
    void *scratch = small;
    rill_status status =
        bytes > sizeof small ? cpu->host->borrow(cpu->device, bytes, &scratch) : RILL_OK;
    if (status)
        return status;
    char *rows = scratch;
    int64_t chain = k->product->m <= FEW_QUERIES ? SHORT_CHAIN : LONGEST_CHAIN;
    struct band band = {cpu,
                        k,
                        .chain = chain,
                        .is_shared = is_worth_cutting(cpu, t->bands, 1.25),
                        .scales = filled(t, rows, k->epsilon, MIN(chain, t->longest)),
                        .room = rows + 2 * row_bytes,
                        .weights = rows + 3 * row_bytes,
                        .flash_room = t->is_flash ? (float *)(rows + in_rows) : NULL};
    if (k->attention->is_causal || k->attention->mask.buffer)
        band.infinities = filled(t, rows + row_bytes, -INFINITY, t->longest);
    int64_t first = (int64_t)index * t->bands_per_part;
    for (int64_t i = first; !status && i < MIN(first + t->bands_per_part, t->bands); i++)
        status = attend_band(t, band, i, band.weights + weights * row_bytes);
    if (scratch != small)
        cpu->host->give_back(cpu->device, scratch, bytes);
    return status;
}

static rill_status find_longest(struct attending *t, int64_t matrices)
{
    int64_t capacity = t->kernel->product->n;
    t->longest = 1;
    for (int64_t i = t->kernel->attention->lengths.buffer ? matrices : 1; i-- > 0;) {
        int64_t length = length_of(t, i);
        if (length < 0 || length > capacity)
            return t->cpu->host->fail(RILL_ERR_INVALID,
                                      "length %" PRId64 " is out of range for a cache of %" PRId64
                                      " keys",
                                      length, capacity);
        t->longest = MAX(t->longest, length);
    }
    return RILL_OK;
}

rill_status cpu_attend(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    const rill_product *p = kernel->product;
    struct attending t = {cpu, kernel, buffers};
    int64_t matrices = shape_count((rill_shape){p->rank, p->dims});
    rill_status status = find_longest(&t, matrices);
    if (status)
        return status;
    int64_t depth = p->k + kernel->attention->width;
    int64_t fitting = BAND_BYTES / (int64_t)dtypes[kernel->dtype].size / t.longest;
    int64_t most =
        MIN(MAX(fitting, depth), kernel->attention->is_causal ? BAND_ROWS / 2 : BAND_ROWS);
    int64_t lanes = cpu->products->floats.lanes;
    t.is_flash = kernel->kind == RILL_KERNEL_ATTENTION && kernel->dtype == RILL_FLOAT32 &&
                 p->m > lanes / 2 && t.longest <= LONGEST_CHAIN && depth <= DEEPEST_FLASH;
    /* Each query has a lane of its own, so a band changes no bits unless it decides the keys. */
    int64_t flash_rows = kernel->attention->is_causal
                             ? FLASH_ROWS
                             : band_width(cpu, p->m, matrices, 2 * lanes, FLASH_ROWS);
    t.rows =
        MIN(t.is_flash ? evenly(p->m, flash_rows, lanes) : evenly(p->m, most, STRIP_ROWS), p->m);
    t.down = CEIL_DIV(p->m, t.rows);
    t.bands = matrices * t.down;
    /* Few queries take as long as a strip of them, because reading the keys is then the work. */
    int64_t worth = PART_WORK / depth / (MAX(t.rows, STRIP_ROWS) * t.longest);
    t.bands_per_part = MAX(MIN(MAX(t.bands / (int64_t)cpu->workers, worth / 4), worth), 1);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(t.bands, t.bands_per_part), attend_part,
                            &t);
}
