/* The plans of recent small graphs, outside programs. A loop makes the same graphs again, and to
 * plan one takes longer than its kernels do if they are small. A plan depends on its graph alone,
 * so only the time tells whether it was remembered.
 */
#ifndef GRAPH_RECENT_H
#define GRAPH_RECENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct graph;

/* Zeroed at first. A thread takes an entry out while it uses it, so there is no lock. */
struct recent_plans {
    _Atomic(struct recent_plan *) slots[256];
};

void recent_plans_clear(struct recent_plans *recent);

/* One use of them. */
struct recall {
    _Atomic(struct recent_plan *) *slot; /* NULL if the graph is not one to remember */
    struct recent_plan *entry;
    struct plan *plan;
    size_t n_words;
    uint64_t words[512]; /* all that planning reads of the graph */
};

/* Look for the plan of a graph that no pass has seen, and set `plan`. If it is found, the values
 * have their buffers as after plan_lower(). If not, the caller may make it and set `plan`. */
void recall_begin(struct recall *recall, struct recent_plans *recent, struct graph *graph,
                  bool is_described);

/* Takes over `plan`. */
void recall_end(struct recall *recall, const struct graph *graph);

#endif
