#include "kernels/cpu/products/gemm.h"

#include <string.h>

void gemm_pack(const struct cpu *cpu, const struct microkernel *microkernel, char *panels,
               const char *b, const rill_matrix *layout, int64_t k, int64_t n)
{
    /* Rows that are far apart are read a few at a time across all the panels, so that memory sees
     * long runs. */
    enum { TOGETHER = 16 };
    ptrdiff_t size = microkernel->size;
    int64_t together = layout->transposed || layout->lead * size <= 1024 ? k : TOGETHER;
    for (int64_t first = 0; first < k; first += together) {
        size_t rows = (size_t)MIN(together, k - first);
        for (int64_t column = 0; column < n; column += microkernel->panel) {
            int64_t width = MIN(microkernel->panel, n - column);
            int64_t lead = panel_width(microkernel, n - column);
            const char *from = b + matrix_offset(layout, first, column) * size;
            char *to = panels + (column * k + first * lead) * size;
            if (width < lead) /* stray bits might be denormal, and slow */
                memset(to, 0, rows * (size_t)(lead * size));
            if (layout->transposed)
                cpu->moves->transposes[size](to, lead, from, layout->lead, rows, (size_t)width);
            else
                cpu->moves->copy_rows(to, lead * size, from, layout->lead * size, rows,
                                      (size_t)(width * size));
        }
    }
}

static void pack_block(const struct nest *nest, const struct block *block, char *room)
{
    const struct gemm *g = ((const struct gemm_nest *)nest)->gemm;
    int64_t offset = matrix_offset(g->b_layout, block->first, block->box.column);
    gemm_pack(nest->cpu, nest->microkernel, room,
              (const char *)g->b + offset * nest->microkernel->size, g->b_layout, block->depth,
              block->box.columns);
}

static void widen_block(const struct nest *nest, const struct block *block, char *room)
{
    const uint16_t *halves = ((const struct gemm_nest *)nest)->gemm->b;
    int64_t panel = nest->microkernel->panel;
    block_fn *cast = cpu_cast_loop(nest->cpu, RILL_FLOAT16, RILL_FLOAT32);
    for (int64_t column = 0; column < block->box.columns; column += panel)
        cast((float *)room + column * block->depth,
             halves + (block->box.column + column) * nest->depth + block->first * panel, NULL, NULL,
             (size_t)(block->depth * panel));
}

static void find_rows(const struct nest *nest, const struct block *block, const char *pointers[],
                      const struct room *room)
{
    const struct gemm *g = ((const struct gemm_nest *)nest)->gemm;
    const struct move_loops *moves = nest->cpu->moves;
    ptrdiff_t size = nest->microkernel->size, lead = g->a_layout->lead * size;
    size_t rows = (size_t)block->box.rows, depth = (size_t)block->depth;
    const char *a =
        (const char *)g->a + matrix_offset(g->a_layout, block->box.row, block->first) * size;
    if (g->a_layout->transposed)
        moves->transposes[size](room->at, room->lead / size, a, g->a_layout->lead, rows, depth);
    else if (nest->copies_a)
        moves->copy_rows(room->at, room->lead, a, lead, rows, depth * (size_t)size);
    a = nest->copies_a ? room->at : a;
    lead = nest->copies_a ? room->lead : lead;
    for (ptrdiff_t i = 0; i < block->box.rows; i++)
        pointers[i] = a + i * lead;
}

void gemm_nest_init(struct gemm_nest *it, const struct cpu *cpu, const struct gemm *g,
                    const void *panels)
{
    const struct microkernel *micro = microkernel_of(cpu, g->dtype);
    /* Rows that are far apart crowd a few sets of a small cache, and defeat its prefetcher. */
    ptrdiff_t b_lead = g->b_layout->lead * micro->size;
    bool is_crowded = g->a_layout->lead * micro->size % (4 * (ptrdiff_t)KIB) == 0 && g->n >= 256 &&
                      cpu->cache_bytes < MIB;
    bool packs_b = g->b_layout->transposed || g->n % micro->lanes ||
                   (g->m > STRIP_ROWS && g->k * b_lead > 32 * (ptrdiff_t)KIB) ||
                   (g->m > 16 * STRIP_ROWS && g->b_layout->lead > micro->panel);
    it->gemm = g;
    it->nest = (struct nest){cpu,
                             micro,
                             g->m,
                             g->n,
                             1,
                             g->k,
                             find_rows,
                             .copies_a = g->a_layout->transposed || is_crowded,
                             .b = panels || packs_b ? panels : g->b,
                             .b_lead = panels || packs_b ? 0 : b_lead,
                             .pack = pack_block,
                             .to = {g->c, g->c_lead}};
    if (!g->has_halves)
        return;
    /* Many rows share the work of widening, which would slow their microkernel. */
    bool widens = g->m > 16 * STRIP_ROWS || !cpu->products->halves.multiply;
    it->nest.microkernel = widens ? micro : &cpu->products->halves;
    it->nest.b = widens ? NULL : panels;
    it->nest.pack = widen_block;
}

/* Nothing is read twice, so `b` is best read as it lies. The blocks of terms are the nest's. */
void gemm_multiply_row(const struct cpu *cpu, const struct gemm *g)
{
    const struct microkernel *micro = microkernel_of(cpu, g->dtype);
    _Alignas(CACHE_LINE) char sums[16 * KIB];
    double gathered[BLOCK_DEPTH];
    int64_t size = micro->size, depth = block_depth(g->k), most = (int64_t)sizeof sums / size;
    for (int64_t column = 0; column < g->n; column += most) {
        int64_t n = MIN(most, g->n - column);
        char *c = (char *)g->c + column * size;
        for (int64_t first = 0; first < g->k; first += depth) {
            int64_t k = MIN(depth, g->k - first);
            cpu->moves->copies[size](
                gathered, 1, (const char *)g->a + matrix_offset(g->a_layout, 0, first) * size,
                matrix_offset(g->a_layout, 0, 1), (size_t)k);
            micro->multiply_row(first ? sums : c, gathered,
                                (const char *)g->b +
                                    matrix_offset(g->b_layout, first, column) * size,
                                g->b_layout->lead, k, n);
            if (first)
                cpu_op_loop(cpu, RILL_OP_ADD, g->dtype)(c, sums, c, NULL, (size_t)n);
        }
    }
}

rill_status gemm_multiply(const struct cpu *cpu, const struct gemm *g,
                          const struct epilogue *epilogue)
{
    if (!gemm_is_own(g->dtype, g->m, g->n, g->k, g->b_layout))
        return blas_gemm(cpu->blas, g);
    if (g->m == 1) {
        gemm_multiply_row(cpu, g);
        return RILL_OK;
    }
    struct gemm_nest it;
    gemm_nest_init(&it, cpu, g, NULL);
    it.nest.to.epilogue = epilogue;
    return nest_multiply(&it.nest);
}
