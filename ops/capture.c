#include "ops/capture.h"

#include "ops/recipe.h"
#include "ops/release.h"

/* A storage that has been met. */
struct found {
    const struct storage *storage;
    struct value *value;
    unsigned uses; /* in this graph */
    struct found *next, *next_in_bucket;
};

/* A held op, whose node joins the graph once its operands have. A program's may be of any depth, so
 * these stand in for the stack. */
struct visit {
    struct visit *next, *parent;
    struct node *node;
    size_t n_done, n_taken;
    rill_tensor *taken[];
};

void capture_open(struct capture *c, rill_runtime *rt, uint64_t build,
                  void (*start)(rill_tensor *t))
{
    memset(c, 0, offsetof(struct capture, memory));
    c->graph.region = (struct region){(char *)c->memory, sizeof c->memory};
    c->graph.rt = rt;
    c->start = start;
    c->build = build;
    c->buckets = c->first_buckets;
    c->n_buckets = COUNT_OF(c->first_buckets);
}

void capture_close(struct capture *c)
{
    rill_tensor *dead = NULL;
    for (const struct visit *visit = c->visits; visit; visit = visit->next)
        for (size_t i = 0; i < visit->n_taken; i++)
            tensor_drop(visit->taken[i], &dead);
    tensors_bury(dead);
    if (c->failure)
        failure_release(c->failure);
    region_free(&c->graph.region);
}

/* ---- The storages that have been met ---- */

static struct found **bucket_of(const struct capture *c, const struct storage *storage)
{
    return &c->buckets[((uintptr_t)storage * UINT64_C(0x9e3779b97f4a7c15) >> 32) &
                       (c->n_buckets - 1)];
}

static void put_in_bucket(struct capture *c, struct found *found)
{
    struct found **bucket = bucket_of(c, found->storage);
    found->next_in_bucket = *bucket;
    *bucket = found;
}

static struct found *remember(struct capture *c, const struct storage *storage, struct value *value)
{
    if (++c->n_found > 2 * c->n_buckets) {
        struct found **more = region_zeroed(&c->graph.region, 8 * c->n_buckets * sizeof(void *));
        if (!more)
            return NULL;
        c->buckets = more;
        c->n_buckets *= 8;
        for (struct found *each = c->found; each; each = each->next)
            put_in_bucket(c, each);
    }
    struct found *found = region_take(&c->graph.region, sizeof *found);
    if (found) {
        *found = (struct found){storage, value, 0, c->found};
        put_in_bucket(c, c->found = found);
    }
    return found;
}

/* ---- Values ---- */

static struct value *described(struct value *value, rill_tensor *maker)
{
    value->view = view_of(maker);
    value->bytes = tensor_bytes(maker);
    value->owner = maker;
    return value;
}

static struct value *given_value(struct capture *c, const rill_tensor *t)
{
    rill_data *data = tensor_data(t);
    const struct producer *input = data ? NULL : t->storage->producer;
    if (!data && (c->failure = failure_retain(atomic_load(&t->storage->failure))))
        return NULL;
    if (!data && (!input || input->op.build != c->build)) {
        c->failure = failure_new(RILL_ERR_INVALID,
                                 "a tensor depends on an input of another build, and has no value");
        return NULL;
    }
    struct value *value = graph_new_values(&c->graph, 1);
    if (value) {
        value->view = view_of(t->storage->maker);
        value->bytes = tensor_storage_bytes(t);
        value->owner = t->storage->maker;
        value->is_constant = (value->data = data);
    }
    return value;
}

/* NULL if the op is no longer held, or there is no memory. */
static struct visit *take_operands(struct capture *c, const rill_tensor *t)
{
    const struct producer *producer = t->storage->producer;
    size_t n = producer->n_operands;
    struct visit *visit = region_take(&c->graph.region, sizeof *visit + n * sizeof(void *));
    if (!visit)
        return NULL;
    *visit = (struct visit){c->visits, .n_taken = n};
    if (t == c->thief) /* nobody else can settle it now */
        for (size_t i = 0; i < n; i++)
            visit->taken[i] = tensor_ref(producer->operands[i]);
    else if (n && !tensor_take_operands(t, visit->taken))
        return NULL;
    return c->visits = visit;
}

static struct found *meet(struct capture *c, rill_tensor *t, struct visit **top);

static struct value *computed_value(struct capture *c, const rill_tensor *t, struct visit *visit,
                                    struct visit **top)
{
    rill_tensor *maker = t->storage->maker;
    const struct producer *producer = t->storage->producer;
    if (visit->n_taken == 1 && producer->op.kind == NODE_RESULT) {
        const struct found *joint = meet(c, *visit->taken, top);
        return joint ? described(&joint->value[producer->op.index], maker) : NULL;
    }
    size_t n = visit->n_taken - producer->n_results;
    struct node *node =
        graph_new_node(&c->graph, &producer->op, maker->device, n, MAX(producer->n_results, 1));
    if (!node)
        return NULL;
    node->origin = &producer->origin;
    node->label = maker->label;
    node->serial = producer->serial;
    for (size_t i = 0; i < node->n_results; i++)
        described(&node->results[i], producer->n_results ? visit->taken[n + i] : maker);
    visit->node = node;
    visit->parent = *top;
    *top = visit;
    return node->results;
}

/* An update must be settled as soon as it has taken its operand's buffer. And what a program uses
 * from outside is a constant, which stays packed if it is. */
static bool is_started_apart(const struct capture *c, const struct producer *producer, bool is_root)
{
    return c->build ? !producer->serial && !operation_is_free(&producer->op) &&
                          !operation_unpacks(&producer->op)
                    : producer->may_steal && !is_root;
}

static struct value *new_value(struct capture *c, rill_tensor *t, struct visit **top)
{
    const struct producer *producer = t->storage->producer;
    rill_data *data = tensor_data(t);
    bool is_free = producer && operation_is_free(&producer->op);
    if (!producer || (data && !is_free) || producer->op.kind == NODE_INPUT)
        return given_value(c, t);
    if (UNLIKELY(is_started_apart(c, producer, !*top)))
        c->start(t);
    struct visit *visit = is_free || !tensor_data(t) ? take_operands(c, t) : NULL;
    if (!visit)
        return c->graph.region.has_failed ? NULL : given_value(c, t);
    struct value *value = computed_value(c, t, visit, top);
    if (value) {
        value->data = data;
        /* The op that reads it has one reference, and this capture has another. */
        value->is_wanted = !c->build && !data && !producer->n_results &&
                           (LOAD_RELAXED(&t->life.refs) > 2 || LOAD_RELAXED(&t->storage->refs) > 1);
    }
    return value;
}

static struct found *look_up(const struct capture *c, const rill_tensor *t)
{
    struct found *found = *bucket_of(c, t->storage);
    while (found && found->storage != t->storage)
        found = found->next_in_bucket;
    return found;
}

struct value *capture_find(const struct capture *c, const rill_tensor *t)
{
    const struct found *found = look_up(c, t);
    return found ? found->value : NULL;
}

static struct found *meet(struct capture *c, rill_tensor *t, struct visit **top)
{
    struct found *found = look_up(c, t);
    if (found)
        return found;
    struct value *value = new_value(c, t, top);
    return value ? remember(c, t->storage, value) : NULL;
}

/* ---- Walking ---- */

static bool add_operand(struct capture *c, struct visit **top)
{
    struct visit *visit = *top;
    const rill_tensor *x = visit->taken[visit->n_done];
    rill_tensor *stored = tensor_stored(x);
    struct found *found = meet(c, stored, top);
    if (!found)
        return false;
    found->uses++;
    c->has_views |= found->value->producer && !stored->is_maker;
    bool is_named = found->value->producer && stored->is_maker && x == stored;
    visit->node->operands[visit->n_done++] = (struct operand){
        found->value, view_of(stored), is_named ? NULL : x->label, is_weak(x), x->is_scalar};
    return true;
}

struct value *capture_output(struct capture *c, rill_tensor *t)
{
    struct visit *top = NULL;
    const struct found *found = c->failure ? NULL : meet(c, tensor_stored(t), &top);
    while (found && top) {
        if (top->n_done < top->node->n_operands) {
            found = add_operand(c, &top) ? found : NULL;
        } else {
            graph_append(&c->graph, top->node);
            top = top->parent;
        }
    }
    if (found)
        found->value->is_output = true;
    else if (!c->failure)
        c->failure = failure_from_last_error();
    return found ? found->value : NULL;
}

void capture_shared_values(struct capture *c)
{
    for (const struct found *found = c->found; found; found = found->next) {
        const struct producer *producer = found->storage->producer;
        if (!found->value->producer || value_is_free(found->value) || producer->n_results)
            continue;
        /* A second derivative is rare, and can compute again what it needs of the first. */
        unsigned readers = producer->origin.is_gradient ? 0 : LOAD_RELAXED(&producer->readers);
        if (LOAD_RELAXED(&producer->uses) + readers > found->uses)
            found->value->is_output = true;
    }
}
