#include "ops/record.h"

#include "base/alloc.h"
#include "ops/runtime.h"

#include <string.h>

rill_tensor *identity_gradient(const struct backward *back)
{
    return back->g;
}

/* Only a recorded input can be asked for its gradient, and no tensor becomes recorded later. */
static unsigned reads_of(const struct rule *rule, rill_tensor *const inputs[], size_t n)
{
    unsigned reads = READS_NO_VALUES;
    for (size_t i = 0; i < n; i++)
        reads |= is_recorded(inputs[i]) ? rule_reads(rule, i) : 0;
    return reads;
}

static struct record *record_new(const char *name, struct rule rule, rill_tensor *const inputs[],
                                 size_t n, const void *memo, size_t memo_size)
{
    size_t inputs_at = sizeof(struct record) + n * sizeof(struct edge);
    size_t memo_at = ROUND_UP(inputs_at + n * sizeof(rill_tensor *), _Alignof(max_align_t));
    size_t name_size = strlen(name) + 1;
    char *memory = alloc_zeroed(1, memo_at + memo_size + name_size, "a record for gradients");
    if (!memory)
        return NULL;
    struct record *r = (struct record *)memory;
    r->refs = 1;
    r->name = memcpy(memory + memo_at + memo_size, name, name_size);
    r->rule = rule;
    r->memo = memo_size ? memcpy(memory + memo_at, memo, memo_size) : NULL;
    r->inputs = (rill_tensor **)(memory + inputs_at);
    r->n_inputs = n;
    unsigned reads = reads_of(&rule, inputs, n);
    for (size_t i = 0; i < n; i++) {
        bool is_read = reads_input(reads, inputs[i], i);
        r->edges[i].has_value = is_read || inputs[i]->is_read_back;
        r->inputs[i] = r->edges[i].has_value ? tensor_ref(inputs[i]) : tensor_link(inputs[i]);
        if ((r->edges[i].is_read = is_read))
            count_reader(inputs[i], 1);
    }
    return r;
}

/* Give `y` the record, unless another thread has just ended the last watch that it depends on. */
static void attach(rill_tensor *y, struct record *r)
{
    struct ops_state *state = ops_state(y->rt);
    pthread_mutex_lock(&state->lock);
    for (size_t i = 0; i < r->n_inputs; i++) {
        struct edge *edge = &r->edges[i];
        edge->consumer = r;
        if ((edge->source = atomic_load(&r->inputs[i]->record))) {
            LIST_PUSH(edge->source->consumers, edge);
            r->live++;
        }
    }
    r->owner = y;
    r->serial = ++state->records;
    bool lives = r->live > 0;
    if (lives)
        atomic_store(&y->record, r);
    pthread_mutex_unlock(&state->lock);
    rill_tensor *dead = NULL;
    if (!lives)
        record_release(r, &dead);
    tensors_bury(dead);
}

uint64_t record_count(rill_runtime *rt)
{
    pthread_mutex_lock(&ops_state(rt)->lock);
    uint64_t count = ops_state(rt)->records;
    pthread_mutex_unlock(&ops_state(rt)->lock);
    return count;
}

/* Once the call of `build` has returned, runs read the list, and it must not change. */
rill_status record_note_outsiders(rill_scope *s, rill_tensor *const tensors[], size_t n)
{
    struct build *build = s->build;
    rill_status status = RILL_OK;
    pthread_mutex_lock(&ops_state(s->rt)->lock);
    for (size_t i = 0; !status && build->program && i < n; i++) {
        const struct record *r = atomic_load(&tensors[i]->record);
        if (r && r->serial <= build->records_before &&
            !(status = array_reserve(&build->watched, &build->watched_capacity,
                                     build->n_watched + 1, sizeof(rill_tensor *), "gradients")))
            build->watched[build->n_watched++] = tensor_ref(tensors[i]);
    }
    pthread_mutex_unlock(&ops_state(s->rt)->lock);
    return status;
}

rill_tensor *record(rill_scope *s, rill_tensor *y, struct rule rule, rill_tensor *const inputs[],
                    size_t n, const void *memo, size_t memo_size)
{
    for (size_t i = 0; i < n; i++)
        if (inputs[i] == y)
            return y;
    if (!any_is_recorded(inputs, n) || s->unrecorded || is_error(y) ||
        dtype_is(y->dtype, KIND_BITS | RILL_KIND_QUANTIZED))
        return y;
    struct record *r = s->build && record_note_outsiders(s, inputs, n)
                           ? NULL
                           : record_new(s->op, rule, inputs, n, memo, memo_size);
    if (!r)
        return scope_fail(s);
    r->op = s->origin.op;
    if ((y->is_read_back = reads_of(&rule, inputs, n) & READS_RESULT))
        tensor_note_use(y);
    attach(y, r);
    return y;
}

rill_tensor *record_watch(rill_scope *s, rill_tensor *y, rill_tensor *x)
{
    if (is_error(y))
        return y;
    if (array_reserve(&s->watched, &s->watched_capacity, s->n_watched + 1, sizeof(rill_tensor *),
                      "a scope"))
        return scope_fail(s);
    struct record *r = record_new(s->op, IDENTITY_RULE, &x, is_recorded(x), NULL, 0);
    if (!r)
        return scope_fail(s);
    r->live = 1;
    r->is_watch = true;
    attach(y, r);
    return s->watched[s->n_watched++] = tensor_ref(y);
}
