/* What a backend gets in place of a kind that it declines: the same result, from other ops. */
#ifndef OPS_DECOMPOSE_H
#define OPS_DECOMPOSE_H

#include "graph/kinds.h"
#include "ops/scope.h"

/* The operands are followed by a NULL. The results come as blanks, and are replaced. Nothing is
 * recorded meanwhile. */
typedef void decomposition_fn(rill_scope *s, const struct operation *op,
                              rill_tensor *const operands[], rill_tensor *results[]);

#define DECLARE_DECOMPOSITION(kind, maps, traits, passes, lowering, name) \
    decomposition_fn decompose_##name;
NODE_KINDS(DECLARE_DECOMPOSITION) /* NOLINT(*-redundant-declaration) */

#define decompose_none NULL
extern decomposition_fn *const decompositions[N_NODE_KINDS];

static inline bool may_decompose(const rill_scope *s, int kind)
{
    return decompositions[kind] && !bridge_surely_accepts(s->device, kind);
}

/* False, with nothing done, if the scope's device takes the kernel whole. */
bool decompose(rill_scope *s, const struct operation *op, rill_tensor *const operands[], size_t n,
               rill_tensor *results[], size_t n_results);

#endif
