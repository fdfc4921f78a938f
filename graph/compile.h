/* From a program's graph to its plan, through all the passes. */
#ifndef GRAPH_COMPILE_H
#define GRAPH_COMPILE_H

#include "graph/plan.h"

/* Those that may be left out, in their order. */
#define OPTIONAL_PASSES(X) \
    X(simplify)            \
    X(merge) X(fold) X(transform) X(sink) X(fuse) X(overwrite) X(pack) X(chain) X(arena) X(group)

#define PASS_INDEX(name) PASS_##name,
enum { OPTIONAL_PASSES(PASS_INDEX) N_OPTIONAL_PASSES };

/* Set a bit for each pass in a list such as "fuse,fold". */
rill_status passes_parse(const char *list, unsigned *passes);

struct compiling {
    const char *name;
    rill_device *device;
    unsigned skipped;
    struct plan *const *others; /* whose folded and packed constants it may share */
    size_t n_others;
};

/* The others' constant with this digest, borrowed; NULL if they have none that is sound. */
rill_data *compiling_find_shared(const struct compiling *how, struct digest digest);

/* Give kernels the packed constants that their backends ask for, as new values of the graph. The
 * work of packing them has been submitted. */
rill_status plan_pack(struct plan *plan, struct graph *graph, const struct compiling *how);

/* Join convolutions whose images need never be stored whole. */
rill_status plan_chain(struct plan *plan);

/* The graph's given values that have data are constants, which the plan keeps. The work of folding
 * them has been submitted. NULL on failure. */
struct plan *plan_compile(struct graph *graph, const struct compiling *how);

#endif
