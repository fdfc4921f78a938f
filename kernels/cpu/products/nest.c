#include "kernels/cpu/products/nest.h"

enum { STREAM_AHEAD = 4096 }; /* bytes */

struct blocking {
    const struct nest *nest;
    struct block block;        /* the present one */
    int64_t rows, runs, depth; /* of the largest */
    int64_t group;             /* columns that each strip meets in turn */
    struct room a_room;
    char *b_room;
};

int64_t nest_block_rows(const struct cpu *cpu, const struct microkernel *microkernel, int64_t k)
{
    int64_t fitting = (int64_t)cpu->cache_bytes / 4 / (block_depth(k) * microkernel->size);
    return MIN(MAX(fitting / STRIP_ROWS, 4) * STRIP_ROWS, PATCH_ROWS);
}

int64_t nest_rows_at_once(const struct cpu *cpu, const struct microkernel *microkernel, int64_t m,
                          int64_t k)
{
    return k > BLOCK_DEPTH ? m : MIN(m, nest_block_rows(cpu, microkernel, k));
}

/* Point a patch at the panel of the present terms that starts at a column of the block. */
static void find_panel(const struct blocking *k, struct patch *patch, int64_t column)
{
    const struct nest *nest = k->nest;
    const struct microkernel *micro = nest->microkernel;
    const struct block *block = &k->block;
    int64_t first = block->run * nest->depth + block->first, terms = nest->runs * nest->depth;
    patch->b_lead = panel_width(micro, block->box.columns - column) * micro->b_size;
    if (nest->b_lead) {
        patch->b_lead = nest->b_lead;
        patch->b = nest->b + first * nest->b_lead + (block->box.column + column) * micro->b_size;
        terms = 1;
    } else if (nest->b) {
        patch->b =
            nest->b + (block->box.column + column) * terms * micro->b_size + first * patch->b_lead;
    } else {
        terms = block->runs * block->depth;
        patch->b = k->b_room + column * terms * micro->b_size;
    }
    patch->b_across = micro->panel * terms * micro->b_size;
}

static void multiply_block(const struct blocking *k)
{
    const struct nest *nest = k->nest;
    const struct microkernel *micro = nest->microkernel;
    const struct block *block = &k->block;
    const struct box *box = &block->box;
    const char *pointers[MOST_POINTERS];
    nest->find_rows(nest, block, pointers, &k->a_room);
    bool is_last =
        block->run + block->runs == nest->runs && block->first + block->depth == nest->depth;
    struct target to = nest->to;
    to.c += nest->reuses_c ? 0 : (box->row * to.lead + box->column) * micro->size;
    to.epilogue = is_last ? to.epilogue : NULL;
    to.row += box->row;
    to.column += box->column;
    if (nest->start)
        nest->start(nest, block, &to);
    struct patch patch = {pointers,
                          .rows = box->rows,
                          .runs = block->runs,
                          .depth = block->depth,
                          .adds = block->run || block->first || nest->start || nest->adds,
                          .to = to};
    for (int64_t column = 0, whole = box->columns & -micro->panel; column < box->columns;
         column += patch.columns) {
        patch.columns = column < whole ? MIN(k->group, whole - column) : box->columns - whole;
        patch.to.c = to.c + column * micro->size;
        patch.to.column = to.column + column;
        if (nest->first_sums)
            patch.first_sums = nest->first_sums + (box->column + column) * micro->size;
        find_panel(k, &patch, column);
        /* After the last panels come the first ones of the next terms, or the next columns. */
        int64_t ahead = column + patch.columns < box->columns || is_last ? patch.columns : -column;
        patch.b_ahead = ahead / micro->panel * patch.b_across +
                        (ahead > 0 ? 0 : block->runs * block->depth * patch.b_lead);
        if (nest->m <= STRIP_ROWS && nest->b && !nest->b_lead) /* it reads each line once */
            patch.b_ahead = STREAM_AHEAD;
        micro->multiply(&patch);
    }
    if (is_last && nest->done)
        nest->done(nest->context, &to, box->rows, box->columns);
}

static void multiply_slab(struct blocking *k)
{
    const struct nest *nest = k->nest;
    struct block *block = &k->block;
    for (block->run = 0; block->run < nest->runs; block->run += k->runs) {
        block->runs = MIN(k->runs, nest->runs - block->run);
        for (block->first = 0; block->first < nest->depth; block->first += k->depth) {
            block->depth = MIN(k->depth, nest->depth - block->first);
            if (!nest->b)
                nest->pack(nest, block, k->b_room);
            for (block->box.row = 0; block->box.row < nest->m; block->box.row += k->rows) {
                block->box.rows = MIN(k->rows, nest->m - block->box.row);
                multiply_block(k);
            }
        }
    }
}

rill_status nest_multiply(const struct nest *nest)
{
    const struct cpu *cpu = nest->cpu;
    const struct microkernel *micro = nest->microkernel;
    struct blocking k = {nest, .runs = 1, .depth = block_depth(nest->depth)};
    if (nest->runs > 1)
        k.runs = evenly(nest->runs, MAX(BLOCK_DEPTH / nest->depth, 1), 1);
    int64_t terms = k.runs * k.depth, panel_bytes = terms * micro->panel * micro->b_size;
    int64_t fitting = MOST_POINTERS / k.runs / STRIP_ROWS * STRIP_ROWS;
    k.rows = evenly(nest->m, MIN(nest_block_rows(cpu, micro, terms), fitting), STRIP_ROWS);
    k.group = MAX((int64_t)cpu->cache_bytes / 8 / panel_bytes, 1) * micro->panel;
    /* Panels that only one block of rows will meet are made just before, and stay in a cache. */
    bool is_brief = !nest->b && nest->m <= k.rows && !nest->copies_a;
    int64_t slab = is_brief ? MAX((int64_t)cpu->cache_bytes / 4 / panel_bytes, 1) * micro->panel
                            : SLAB_COLUMNS;
    slab = evenly(nest->n, MIN(slab, SLAB_COLUMNS), micro->panel);

    /* Rows a power of two apart would crowd a few sets of the cache. */
    k.a_room.lead = ROUND_UP(k.depth * micro->size, CACHE_LINE) | CACHE_LINE;
    size_t a_bytes = nest->copies_a ? (size_t)(k.rows * k.a_room.lead) : 0;
    size_t bytes = a_bytes + (nest->b ? 0 : (size_t)panels_bytes(micro, terms, MIN(slab, nest->n)));
    _Alignas(CACHE_LINE) char small[32 * KIB];
    void *room = nest->room ? nest->room : small;
    bool borrows = !nest->room && bytes > sizeof small;
    rill_status status = borrows ? cpu->host->borrow(cpu->device, bytes, &room) : RILL_OK;
    if (status)
        return status;
    k.a_room.at = room;
    k.b_room = k.a_room.at + a_bytes;
    for (struct box *box = &k.block.box; box->column < nest->n; box->column += slab) {
        box->columns = MIN(slab, nest->n - box->column);
        multiply_slab(&k);
    }
    if (borrows)
        cpu->host->give_back(cpu->device, room, bytes);
    return RILL_OK;
}
