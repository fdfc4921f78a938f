/* The passes over a graph. Each is one file, and changes the graph in place. Only pass_transform()
 * changes the bits of a result. One that fails has set the message, and leaves a graph that can
 * only be freed. */
#ifndef GRAPH_PASSES_PASSES_H
#define GRAPH_PASSES_PASSES_H

#include "graph/graph.h"

/* Sort the nodes by their serials. */
rill_status pass_order(struct graph *graph);

/* Drop the nodes that no output needs. */
rill_status pass_prune(struct graph *graph);

/* Drop copies that change nothing. */
rill_status pass_simplify(struct graph *graph);

/* Give each value its digest. Given ones have theirs already. */
rill_status pass_digest(struct graph *graph);

/* Drop nodes that repeat earlier ones. Needs the digests. */
rill_status pass_merge(struct graph *graph);

/* Have products read weights as rill_pack_weights() has stored them, and return whether any does.
 * Needs pass_prune() after it. */
bool pass_panels(struct graph *graph);

/* Move the nodes that every run would repeat to `constant`, which shares the graph's values. Those
 * that the rest of the graph reads become its outputs. */
rill_status pass_fold(struct graph *graph, struct graph *constant);

/* Let convolutions whose weights are constant take fewer multiplications. Needs pass_fold(). */
void pass_transform(struct graph *graph);

/* Turn a view of a map into a map of views, which can be fused. */
rill_status pass_sink(struct graph *graph);

/* Choose which values are stored. The others are computed within the kernel that reads them. */
rill_status pass_fuse(struct graph *graph);

/* The same choice, with nothing fused. */
rill_status pass_store(struct graph *graph);

/* `d`, after `n` more words. */
struct digest digest_of(struct digest d, const void *words, size_t n);

#endif
