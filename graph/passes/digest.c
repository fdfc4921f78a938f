/* A value's digest is made from its producer's operation and its operands' digests, so it says how
 * the value is computed, whichever graph it is in. With 128 bits, two that differ are taken never
 * to have the same one. */
#include "graph/passes/passes.h"

/* A bijection in which each bit of the result depends on every bit given. */
static uint64_t scrambled(uint64_t x)
{
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ x >> 32;
}

/* For a given word, the new state is a bijection of the old, so nothing is lost on the way. */
struct digest digest_of(struct digest d, const void *words, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        uint64_t word;
        memcpy(&word, (const char *)words + i * sizeof word, sizeof word);
        uint64_t mixed = scrambled(d.low + word + UINT64_C(0x9e3779b97f4a7c15));
        d = (struct digest){d.high + mixed, scrambled(mixed ^ word)};
    }
    return d;
}

#define WITH(d, ...) \
    digest_of(d, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static struct digest with_view(struct digest d, const struct view *view, unsigned flags)
{
    d = WITH(d, (uint64_t)view->dtype << 32 | view->rank << 8 | flags, (uint64_t)view->offset);
    return digest_of(digest_of(d, view->dims, view->rank), view->strides, view->rank);
}

static struct digest of_operation(const struct node *node)
{
    const struct operation *op = node->op;
    const struct detail *detail = op->detail;
    uint64_t flags = op->wraps | op->in_stored_order << 1 | op->is_whole << 2 |
                     op->is_undefined << 3 | op->operand_dtype << 8 | op->opcode << 16;
    struct digest d =
        WITH((struct digest){0}, flags << 8 | (uint64_t)op->kind | (uint64_t)node->n_operands << 32,
             (uintptr_t)node->device, op->range, (uint64_t)op->outer, (uint64_t)op->extent,
             (uint64_t)op->inner);
    if (!detail)
        return d;
    return detail->clean_up
               ? WITH(d, (uintptr_t)node)
               : digest_of(d, detail + 1, (detail->size - sizeof *detail) / sizeof(uint64_t));
}

rill_status pass_digest(struct graph *graph)
{
    FOR_EACH_NODE (node, graph) {
        struct digest d = of_operation(node);
        FOR_EACH_OPERAND (x, node)
            d = with_view(WITH(d, x->value->digest.low, x->value->digest.high), &x->view,
                          x->is_weak | x->is_scalar << 1);
        for (struct value *y = node->results; y < node->results + node->n_results; y++)
            y->digest = d = with_view(d, &y->view, 0);
    }
    return RILL_OK;
}
