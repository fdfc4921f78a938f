/* A band of float32 queries by FlashAttention. The queries lie along the vectors, so a softmax
 * needs no sums across lanes, and neither the keys nor the values are copied. */
#include "kernels/cpu/attention.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_PANELS = FLASH_ROWS / 8, WIDEST_PANEL = 64 };

/* Some of a band's queries. */
struct panel {
    int64_t first, rows, lead;
    struct flash_block block;
};

static struct strided rows_of(const struct stored *matrix, bool transposed, int64_t first)
{
    int64_t lead = matrix->layout.lead;
    struct strided rows = {matrix->at, transposed ? 1 : lead, transposed ? lead : 1};
    rows.first += first * rows.apart;
    return rows;
}

static struct rows_ahead ahead_of(struct strided rows, ptrdiff_t shift, int64_t count, int64_t n)
{
    const ptrdiff_t size = sizeof(float);
    return (struct rows_ahead){beyond(rows.first, shift), rows.apart * size, n * size,
                               rows.along == 1 ? count : 0};
}

size_t flash_bytes(const rill_kernel *kernel)
{
    int64_t each = kernel->product->k + kernel->attention->width + 2;
    return (size_t)(each * FLASH_ROWS + (int64_t)FLASH_KEYS * WIDEST_PANEL) * sizeof(float);
}

/* Returns the end of the room that it takes. */
static float *open_panel(const struct band *band, struct panel *panel, float *room)
{
    const struct move_loops *moves = band->cpu->moves;
    const rill_kernel *kernel = band->kernel;
    int64_t depth = kernel->product->k, width = kernel->attention->width, lead = panel->lead;
    struct strided q = rows_of(&band->queries, band->queries.layout.transposed, panel->first);
    if (panel->rows < lead)
        memset(room, 0, (size_t)(depth * lead) * sizeof *room);
    if (q.along == 1)
        moves->transposes[sizeof *room](room, lead, q.first, q.apart, (size_t)depth,
                                        (size_t)panel->rows);
    else
        moves->copy_rows(room, lead * (ptrdiff_t)sizeof *room, q.first,
                         q.along * (ptrdiff_t)sizeof *room, (size_t)depth,
                         (size_t)panel->rows * sizeof *room);
    panel->block = (struct flash_block){.queries = room,
                                        .sums = room + depth * lead,
                                        .peaks = room + (depth + width) * lead,
                                        .totals = room + (depth + width + 1) * lead,
                                        .vectors = lead / band->cpu->products->floats.lanes,
                                        .depth = depth,
                                        .width = width,
                                        .scale = (float)kernel->epsilon};
    memset(panel->block.sums, 0, (size_t)((width + 2) * lead) * sizeof *room);
    moves->copies[sizeof *room](panel->block.peaks, 1, &(float){-FLT_MAX}, 0, (size_t)lead);
    return room + (depth + width + 2) * lead;
}

/* ---- Masks ---- */

/* `out` is [keys, lead]. */
static void turn_mask(const struct band *band, const char *mask, int64_t keys, int64_t rows,
                      int64_t lead, float *out)
{
    const int64_t *strides = mask_strides(band);
    rill_dtype dtype = band->kernel->attention->mask_dtype;
    ptrdiff_t size = (ptrdiff_t)dtypes[dtype].size;
    uint8_t seen[FLASH_KEYS * WIDEST_PANEL];
    char *to = dtype == RILL_BOOL ? (char *)seen : (char *)out;
    if (rows < lead)
        memset(to, 0, (size_t)(keys * lead * size));
    if (strides[1] == 1)
        band->cpu->moves->transposes[size](to, lead, mask, strides[0], (size_t)keys, (size_t)rows);
    for (int64_t key = 0; strides[1] != 1 && key < keys; key++)
        band->cpu->moves->copies[size](to + key * lead * size, 1, mask + key * strides[1] * size,
                                       strides[0], (size_t)rows);
    if (dtype == RILL_BOOL)
        band->cpu->products->flash.biases_of(out, seen, keys * lead);
}

/* Point a panel's block at what is added to its scores, which is made in `room`. */
static void find_biases(const struct band *band, struct panel *panel, int64_t first, float *room)
{
    static const float zeros[FLASH_KEYS];
    const rill_attending *a = band->kernel->attention;
    struct flash_block *k = &panel->block;
    const int64_t *strides = band->mask ? mask_strides(band) : NULL;
    int64_t seen_by_all = a->is_causal ? band->last_seen + panel->first + 1 - first : k->n_keys;
    bool is_shared = seen_by_all >= k->n_keys && !(strides && strides[0]);
    int64_t lead = is_shared ? 1 : panel->lead;
    k->biases = is_shared ? NULL : room;
    k->shared_biases = strides ? room : zeros;
    if (strides)
        turn_mask(band,
                  band->mask + (panel->first * strides[0] + first * strides[1]) *
                                   (ptrdiff_t)dtypes[a->mask_dtype].size,
                  k->n_keys, MIN(panel->rows, lead), lead, room);
    else if (!is_shared)
        memset(room, 0, (size_t)(k->n_keys * lead) * sizeof *room);
    for (int64_t key = MAX(seen_by_all, 0); key < k->n_keys; key++)
        band->cpu->moves->copies[sizeof *room](room + key * lead, 1, &(float){-INFINITY}, 0,
                                               (size_t)MIN(key - seen_by_all + 1, lead));
}

/* ---- A band ---- */

/* The values are fetched during the scores, and the next keys during the mixing. After its last
 * keys come those of the next band, and its queries. */
static void take_keys(const struct band *band, const struct stored *values, struct panel *panel,
                      int64_t first, float *room)
{
    struct flash_block *k = &panel->block;
    const struct stored *keys = &band->transposed_keys;
    k->n_keys = MIN(FLASH_KEYS, band->keys - first);
    if (band->kernel->attention->is_causal && first >= band->last_seen + panel->first + panel->rows)
        return;
    k->keys = rows_of(keys, !keys->layout.transposed, first);
    k->values = rows_of(values, values->layout.transposed, first);
    int64_t left = band->keys - first - k->n_keys, size = sizeof(float);
    struct strided q = rows_of(&band->queries, band->queries.layout.transposed, panel->first);
    k->ahead[0] = ahead_of(k->values, 0, panel->first ? 0 : k->n_keys, k->width);
    k->ahead[1] = ahead_of(q, band->to_next_queries, left ? 0 : panel->rows, k->depth);
    k->ahead[2] = ahead_of(
        k->keys, (left ? k->n_keys : -first) * k->keys.apart * size + !left * band->to_next_keys,
        panel->first ? 0 : MIN(FLASH_KEYS, left ? left : band->keys), k->depth);
    find_biases(band, panel, first, room);
    band->cpu->products->flash.take(k);
}

bool flash_attend(const struct band *band, const struct stored *values, float *out)
{
    const struct product_loops *loops = band->cpu->products;
    const rill_attending *a = band->kernel->attention;
    struct panel panels[MOST_PANELS], *end = panels;
    float *room = band->flash_room;
    for (int64_t first = 0; first < band->rows; first += end++->lead) {
        end->first = first;
        end->lead = evenly(band->rows - first, loops->floats.panel, loops->floats.lanes);
        end->rows = MIN(end->lead, band->rows - first);
        room = open_panel(band, end, room);
    }
    for (int64_t first = 0; first < band->keys; first += FLASH_KEYS)
        for (struct panel *panel = panels; panel < end; panel++)
            take_keys(band, values, panel, first, room);
    bool is_finite = true;
    for (const struct panel *panel = panels; panel < end; panel++) {
        is_finite &= loops->flash.finish(&panel->block);
        band->cpu->moves->transposes[sizeof *out](out + panel->first * a->out.lead, a->out.lead,
                                                  panel->block.sums, panel->lead,
                                                  (size_t)panel->rows, (size_t)a->width);
    }
    return is_finite;
}
