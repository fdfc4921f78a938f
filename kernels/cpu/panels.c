/* A block of `b` is packed into panels that stay in the second-level cache, and pass by a strip of
 * rows of `a` that stays in the first. */
#include "kernels/cpu/panels.h"

#include "base/util.h"

#include <string.h>

/* Fixed, because rounding depends on it: a block's terms are summed before they join `c`. */
enum { BLOCK_DEPTH = 512 };

struct blocking {
    const struct cpu *cpu;
    const struct gemm *g;
    ptrdiff_t size, lanes,
        panel; /* of an element in bytes; of the others in elements, powers of 2 */
    bool packs_a, packs_b;
    char *a_copy, *b_copy;
    ptrdiff_t column, columns, first, depth; /* of the present block of `b` */
};

static const char *element_of(const struct blocking *k, const void *matrix,
                              const rill_matrix *layout, ptrdiff_t row, ptrdiff_t column)
{
    ptrdiff_t at = layout->transposed ? column * layout->lead + row : row * layout->lead + column;
    return (const char *)matrix + at * k->size;
}

static ptrdiff_t panel_lead(const struct blocking *k, ptrdiff_t column)
{
    return MIN(k->panel, (k->columns - column + k->lanes - 1) & -k->lanes);
}

static void pack_b(const struct blocking *k)
{
    const rill_matrix *layout = k->g->b_layout;
    for (ptrdiff_t column = 0; column < k->columns; column += k->panel) {
        ptrdiff_t width = MIN(k->panel, k->columns - column), lead = panel_lead(k, column);
        const char *from = element_of(k, k->g->b, layout, k->first, k->column + column);
        char *to = k->b_copy + column * k->depth * k->size;
        if (width < lead) /* stray bits might be denormal, and slow */
            memset(to, 0, (size_t)(k->depth * lead * k->size));
        if (layout->transposed)
            k->cpu->moves->transposes[k->size](to, lead, from, layout->lead, (size_t)k->depth,
                                               (size_t)width);
        else
            k->cpu->moves->copy_rows(to, lead * k->size, from, layout->lead * k->size,
                                     (size_t)k->depth, (size_t)(width * k->size));
    }
}

static struct blocking blocking_of(const struct cpu *cpu, const struct gemm *g)
{
    ptrdiff_t size = (ptrdiff_t)dtypes[g->dtype].size;
    return (struct blocking){cpu, g, size, (ptrdiff_t)cpu->products->vector_bytes / size,
                             (ptrdiff_t)cpu->products->panel_bytes / size};
}

size_t panels_packed_bytes(const struct cpu *cpu, const struct gemm *g)
{
    struct blocking k = blocking_of(cpu, g);
    bool is_a_panel =
        !g->b_layout->transposed && g->n % k.lanes == 0 && g->b_layout->lead <= k.panel;
    size_t bytes, row = (size_t)(ROUND_UP((ptrdiff_t)g->n, k.lanes) * k.size);
    return is_a_panel || __builtin_mul_overflow(row, (size_t)g->k, &bytes) ? 0 : bytes;
}

void panels_pack(const struct cpu *cpu, const struct gemm *g, void *to)
{
    struct blocking k = blocking_of(cpu, g);
    k.b_copy = to;
    k.columns = g->n;
    k.depth = g->k;
    pack_b(&k);
}

/* By the present block's columns from `start` up to `end`, which are whole panels or a narrow one.
 */
static void multiply_columns(const struct blocking *k, const struct gemm *block,
                             struct patch *patch, ptrdiff_t start, ptrdiff_t end)
{
    const struct gemm *g = k->g;
    if (start == end)
        return;
    patch->c = (char *)block->c + start * k->size;
    patch->columns = (size_t)(end - start);
    patch->b_lead = panel_lead(k, start);
    if (g->b_panels) {
        patch->b = (const char *)g->b_panels +
                   ((k->column + start) * g->k + k->first * patch->b_lead) * k->size;
        patch->b_across = k->panel * g->k;
    } else if (k->packs_b) {
        patch->b = k->b_copy + start * k->depth * k->size;
        patch->b_across = k->panel * k->depth;
    } else {
        patch->b = element_of(k, block->b, g->b_layout, k->first, start);
        patch->b_lead = g->b_layout->lead;
        patch->b_across = k->panel;
    }
    k->cpu->products->patches[g->dtype](patch);
}

/* The present block's part of the product, for a patch of rows. */
static struct gemm block_at(const struct blocking *k, ptrdiff_t row)
{
    struct gemm block = *k->g;
    block.m = (int)MIN(PATCH_ROWS, block.m - row);
    block.n = (int)k->columns;
    block.a = element_of(k, block.a, block.a_layout, row, 0);
    block.b = element_of(k, block.b, block.b_layout, 0, k->column);
    block.c = (char *)block.c + (block.reuses_c ? 0 : (row * block.c_lead + k->column) * k->size);
    return block;
}

static void multiply_rows(const struct blocking *k, const struct gemm *block)
{
    const rill_matrix *layout = block->a_layout;
    struct patch patch = {.a = element_of(k, block->a, layout, 0, k->first),
                          .a_down = layout->transposed ? 1 : layout->lead,
                          .a_along = layout->transposed ? layout->lead : 1,
                          .c_lead = block->c_lead,
                          .rows = (size_t)block->m,
                          .depth = (size_t)k->depth,
                          .adds = k->first > 0};
    if (k->packs_a) {
        patch.a_down = k->depth + k->lanes;
        patch.a_along = 1;
        k->cpu->moves->transposes[k->size](k->a_copy, patch.a_down, patch.a, layout->lead,
                                           patch.rows, patch.depth);
        patch.a = k->a_copy;
    }
    ptrdiff_t whole = k->columns & -k->panel;
    multiply_columns(k, block, &patch, 0, whole);
    multiply_columns(k, block, &patch, whole, k->columns);
}

static ptrdiff_t evenly(ptrdiff_t length, ptrdiff_t most, ptrdiff_t unit)
{
    return ROUND_UP(CEIL_DIV(length, CEIL_DIV(length, most)), unit);
}

static ptrdiff_t block_depth(ptrdiff_t k)
{
    return MIN(evenly(k, BLOCK_DEPTH, 16), k);
}

int64_t panels_rows_at_once(int64_t m, int64_t k)
{
    return k > BLOCK_DEPTH ? m : MIN(m, PATCH_ROWS);
}

int64_t panels_in_block(const struct cpu *cpu, int64_t k)
{
    return MAX((int64_t)(cpu->cache_bytes / 2 / cpu->products->panel_bytes) / block_depth(k), 1);
}

rill_status panels_multiply(const struct cpu *cpu, const struct gemm *g, block_done_fn *done,
                            void *context)
{
    struct blocking k = blocking_of(cpu, g);
    ptrdiff_t size = k.size, depth = block_depth(g->k);
    ptrdiff_t columns = evenly(g->n, panels_in_block(cpu, g->k) * k.panel, k.panel);
    /* Rows that are far apart crowd a few sets of the cache, and defeat its prefetcher. */
    k.packs_a = g->a_layout->transposed && depth * g->a_layout->lead * size > 512 * (ptrdiff_t)KIB;
    k.packs_b = g->b_layout->transposed || g->n % k.lanes ||
                (g->m > STRIP_ROWS && depth * g->b_layout->lead * size > 32 * (ptrdiff_t)KIB) ||
                (g->m > 16 * STRIP_ROWS && g->b_layout->lead > k.panel);
    k.packs_b &= !g->b_panels;
    size_t a_bytes = k.packs_a ? (size_t)(PATCH_ROWS * (depth + k.lanes) * size) : 0;
    size_t b_bytes = k.packs_b ? (size_t)(depth * MIN(columns, ROUND_UP(g->n, k.lanes)) * size) : 0;
    _Alignas(CACHE_LINE) char small[16 * KIB];
    void *scratch = small;
    rill_status status = a_bytes + b_bytes > sizeof small
                             ? cpu->host->borrow(cpu->device, a_bytes + b_bytes, &scratch)
                             : RILL_OK;
    if (status)
        return status;
    k.b_copy = scratch;
    k.a_copy = k.b_copy + b_bytes;
    for (k.column = 0; k.column < g->n; k.column += columns) {
        k.columns = MIN(columns, g->n - k.column);
        for (k.first = 0; k.first < g->k; k.first += depth) {
            k.depth = MIN(depth, g->k - k.first);
            if (k.packs_b)
                pack_b(&k);
            for (ptrdiff_t row = 0; row < g->m; row += PATCH_ROWS) {
                struct gemm block = block_at(&k, row);
                multiply_rows(&k, &block);
                if (done && k.first + k.depth == g->k)
                    done(context, &block, row, k.column);
            }
        }
    }
    if (scratch != small)
        cpu->host->give_back(cpu->device, scratch, a_bytes + b_bytes);
    return RILL_OK;
}
