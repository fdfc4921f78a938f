#include "graph/recent.h"

#include "graph/plan.h"

#include <pthread.h>
#include <stdlib.h>

/* Where planning has put a value. */
struct binding {
    uint32_t buffer;
    bool is_owner; /* of the buffer that it has ended up in */
};

/* A binding for each value follows the words. */
struct recent_plan {
    struct plan *plan;
    size_t n_words;
    uint64_t words[];
};

static struct binding *bindings_of(struct recent_plan *entry)
{
    return (struct binding *)(entry->words + entry->n_words);
}

static void forget(struct recent_plan *entry)
{
    if (entry)
        plan_release(entry->plan);
    free(entry);
}

void recent_plans_clear(struct recent_plans *recent)
{
    for (size_t i = 0; i < COUNT_OF(recent->slots); i++)
        forget(atomic_exchange(&recent->slots[i], NULL));
}

/* ---- A graph in words. These return where the next goes, or NULL if it cannot be put so. ---- */

static ALWAYS_INLINE uint64_t *put_view(uint64_t *at, const uint64_t *end, const struct view *view,
                                        uint64_t flags)
{
    if (end - at < 3 + 2 * (ptrdiff_t)view->rank) /* with a word to spare, for the caller */
        return NULL;
    *at++ = flags << 16 | view->rank << 8 | view->dtype;
    *at++ = (uint64_t)view->offset;
    for (size_t axis = 0; axis < view->rank; axis++) {
        *at++ = (uint64_t)view->dims[axis];
        *at++ = (uint64_t)view->strides[axis];
    }
    return at;
}

/* Meanwhile a value's `buffer` is its place in the list. */
static uint64_t *put_values(uint64_t *at, const uint64_t *end, struct graph *graph)
{
    uint32_t place = 0;
    FOR_EACH_VALUE (value, graph) {
        value->buffer = place++;
        uint64_t flags =
            value->is_output | value->is_wanted << 1 | value->is_given_up << 2 | !value->data << 3;
        if (!(at = put_view(at, end, &value->view, flags)))
            return NULL;
        *at++ = value->bytes;
    }
    return at;
}

/* How far back the last node from the same call of an op is, or 0. Those are named together. */
static uint64_t distance_to_sibling(const struct node *node)
{
    uint64_t distance = 1;
    for (const struct node *other = node->previous; other; other = other->previous, distance++)
        if (other->origin->serial == node->origin->serial && other->origin->op == node->origin->op)
            return distance;
    return 0;
}

/* Texts and details may not last, and random numbers are never the same again. */
static uint64_t *put_node(uint64_t *at, const uint64_t *end, const struct node *node)
{
    enum { OP_WORDS = offsetof(struct operation, detail) / sizeof *at };
    const struct origin *origin = node->origin;
    if (node->label || origin->layer || node->op->detail ||
        operation_is(node->op, RILL_OP_RANDOM) || end - at < OP_WORDS + 3)
        return NULL;
    at = mempcpy(at, node->op, OP_WORDS * sizeof *at);
    *at++ = (uintptr_t)node->device;
    *at++ = (uintptr_t)origin->op;
    *at++ = (uint64_t)node->n_operands << 48 | (uint64_t)node->n_results << 32 |
            node->results->buffer << 16 | distance_to_sibling(node) << 1 | origin->is_gradient;
    FOR_EACH_OPERAND (x, node) {
        uint64_t flags = x->value->buffer << 2 | x->is_weak << 1 | x->is_scalar;
        if (x->label || !(at = put_view(at, end, &x->view, flags)))
            return NULL;
    }
    return at;
}

static bool describe(struct recall *recall, struct graph *graph, bool is_described)
{
    uint64_t *at = recall->words, *end = at + COUNT_OF(recall->words);
    *at++ = graph->n_values << 1 | is_described;
    at = put_values(at, end, graph);
    for (const struct node *node = graph->first; at && node; node = node->next)
        at = put_node(at, end, node);
    recall->n_words = at ? (size_t)(at - recall->words) : 0;
    return at;
}

/* ---- Finding and keeping ---- */

/* Threads that make the same graphs get different slots. */
static uint64_t hash_of(const struct recall *recall)
{
    uint64_t hash = (uintptr_t)pthread_self();
    for (size_t i = 0; i < recall->n_words; i++)
        hash = (hash << 7 | hash >> 57) + recall->words[i];
    return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* Each exchange of a slot acquires the entry from the exchange that put it there. */
void recall_begin(struct recall *recall, struct recent_plans *recent, struct graph *graph,
                  bool is_described)
{
    recall->slot = describe(recall, graph, is_described)
                       ? &recent->slots[hash_of(recall) % COUNT_OF(recent->slots)]
                       : NULL;
    struct recent_plan *entry = recall->slot ? atomic_exchange(recall->slot, NULL) : NULL;
    if (entry &&
        (entry->n_words != recall->n_words ||
         memcmp(entry->words, recall->words, entry->n_words * sizeof *entry->words) != 0)) {
        forget(entry);
        entry = NULL;
    }
    recall->entry = entry;
    recall->plan = entry ? entry->plan : NULL;
    if (!entry)
        return;
    const struct binding *binding = bindings_of(entry);
    FOR_EACH_VALUE (value, graph) {
        value->buffer = binding->buffer;
        if (binding++->is_owner) /* which the plan's tasks in flight never read */
            entry->plan->buffers[plan_buffer_of(entry->plan, value)].owner = value->owner;
    }
}

/* NULL if there is no memory, which is no failure. */
static struct recent_plan *new_entry(const struct recall *recall, const struct graph *graph)
{
    size_t bytes = recall->n_words * sizeof *recall->words;
    struct recent_plan *entry =
        malloc(sizeof *entry + bytes + graph->n_values * sizeof(struct binding));
    if (!entry)
        return NULL;
    const struct plan *plan = entry->plan = recall->plan;
    entry->n_words = recall->n_words;
    struct binding *binding = mempcpy(entry->words, recall->words, bytes);
    FOR_EACH_VALUE (value, graph)
        *binding++ = (struct binding){
            value->buffer,
            value->buffer && plan->buffers[plan_buffer_of(plan, value)].owner == value->owner};
    return entry;
}

void recall_end(struct recall *recall, const struct graph *graph)
{
    if (!recall->entry && recall->slot && recall->plan)
        recall->entry = new_entry(recall, graph);
    if (recall->entry)
        forget(atomic_exchange(recall->slot, recall->entry));
    else
        plan_release(recall->plan);
}
