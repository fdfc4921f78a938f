/* Reverse mode: copy the records between `y` and the inputs, and apply their rules, latest first.
 * The rules are written in ops, so what they build is fused, placed and recorded as usual. */
#include "base/alloc.h"
#include "ops/escape.h"
#include "ops/library/reductions.h"
#include "ops/library/slices.h"
#include "ops/op.h"
#include "ops/runtime.h"
#include "ops/weak.h"

#define NO_NODE SIZE_MAX

/* A node keeps its record, and its tensor as far as the rules need that. */
struct node {
    struct record *record;
    rill_tensor *y;
    size_t *sources; /* the node of each input */
    bool wanted;     /* the caller asks for its gradient */
    bool needed;     /* it is wanted, or computed from a node that is */
    rill_tensor *gradient;

    /* Gradients of slices are put in place together, or each would cost the size of the whole. */
    struct slice_gradient *slices;
    size_t n_slices, slices_capacity;
    int64_t sliced; /* elements in those */
};

struct pass {
    rill_scope *s;
    struct node *nodes; /* earliest first */
    size_t count, capacity;
    size_t *sources, *wanted;
};

/* ---- Copying the graph, with the lock held ---- */

static rill_status reach(struct pass *pass, struct record *r, uint64_t traversal)
{
    if (r->traversal == traversal)
        return RILL_OK;
    if (array_reserve(&pass->nodes, &pass->capacity, pass->count + 1, sizeof *pass->nodes,
                      "gradients"))
        return RILL_ERR_MEMORY;
    r->traversal = traversal;
    atomic_fetch_add(&r->refs, 1);
    pass->nodes[pass->count++] = (struct node){r, tensor_link(r->owner)};
    return RILL_OK;
}

static int by_serial(const void *a, const void *b)
{
    const struct node *x = a, *y = b;
    return ORDER_OF(x->record->serial, y->record->serial);
}

static size_t node_of(const struct record *r, uint64_t traversal)
{
    return r && r->traversal == traversal ? r->place : NO_NODE;
}

/* Nothing recorded before `earliest` can depend on a wanted tensor. */
static rill_status collect(struct pass *pass, rill_tensor *y, uint64_t earliest, uint64_t traversal)
{
    struct record *last = atomic_load(&y->record);
    rill_status status = last ? reach(pass, last, traversal) : RILL_OK;
    size_t n_edges = 0;
    for (size_t i = 0; !status && i < pass->count; i++) {
        const struct record *r = pass->nodes[i].record;
        n_edges += r->n_inputs;
        for (const struct edge *edge = r->edges; !status && edge < r->edges + r->n_inputs; edge++)
            if (edge->source && edge->source->serial >= earliest)
                status = reach(pass, edge->source, traversal);
    }
    if (status || !(pass->sources = alloc_zeroed(n_edges, sizeof(size_t), "gradients")))
        return RILL_ERR_MEMORY;
    if (pass->count)
        qsort(pass->nodes, pass->count, sizeof *pass->nodes, by_serial);
    for (size_t i = 0, used = 0; i < pass->count; i++) {
        struct record *r = pass->nodes[i].record;
        r->place = i;
        pass->nodes[i].sources = pass->sources + used;
        for (size_t j = 0; j < r->n_inputs; j++)
            pass->sources[used++] = node_of(r->edges[j].source, traversal);
    }
    return RILL_OK;
}

static rill_status check_escapes(const struct pass *pass, rill_tensor *const wrt[], size_t n)
{
    uint64_t taint = 0;
    for (size_t i = 0; i < pass->count; i++)
        taint = MAX(taint, escape_taint_of(pass->nodes[i].record));
    for (size_t i = 0; taint && i < n; i++) {
        uint64_t escape = atomic_load(&wrt[i]->record)->first_escape;
        if (escape && escape <= taint)
            return rill_fail(RILL_ERR_UNSUPPORTED,
                             "rill_grad: wrt[%zu] may reach the result through rill_data_of() and "
                             "rill_from_data(), which have no gradient; use rill_apply() with a "
                             "gradient, or cut the path with rill_stop_gradient()",
                             i);
    }
    return RILL_OK;
}

static rill_status copy_graph(struct pass *pass, rill_tensor *y, rill_tensor *const wrt[], size_t n)
{
    uint64_t earliest = UINT64_MAX, traversal = ++ops_state(y->rt)->traversals;
    for (size_t i = 0; i < n; i++) {
        const struct record *r = atomic_load(&wrt[i]->record);
        if (!r)
            return refuse(pass->s,
                          "wrt[%zu] is not watched; use what rill_watch() returns, before its "
                          "scope is cleared",
                          i);
        earliest = MIN(earliest, r->serial);
    }
    if (!(pass->wanted = alloc_zeroed(n, sizeof(size_t), "gradients")) ||
        collect(pass, y, earliest, traversal))
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < n; i++)
        if ((pass->wanted[i] = node_of(atomic_load(&wrt[i]->record), traversal)) != NO_NODE)
            pass->nodes[pass->wanted[i]].wanted = true;
    return check_escapes(pass, wrt, n);
}

static bool is_needed(const struct pass *pass, size_t node)
{
    return node != NO_NODE && pass->nodes[node].needed;
}

static void mark_needed(struct pass *pass)
{
    for (struct node *node = pass->nodes; node < pass->nodes + pass->count; node++) {
        node->needed = node->wanted;
        for (size_t i = 0; i < node->record->n_inputs; i++)
            node->needed |= is_needed(pass, node->sources[i]);
    }
}

/* ---- Accumulating. Each of these returns the first error tensor, or NULL. ---- */

static rill_tensor *on_device(rill_scope *s, rill_tensor *t, rill_device *device)
{
    return t->device == device ? t : rill_to(s, t, device);
}

/* Sum over the axes along which `x` was broadcast, and give the result its dtype and device. */
static rill_tensor *fitted(rill_scope *s, rill_tensor *g, rill_tensor *x)
{
    g = on_device(s, g, s->device);
    if (!is_error(g) && dtype_is(g->dtype, KIND_COMPLEX) && !dtype_is(x->dtype, KIND_COMPLEX))
        g = F(real, g);
    g = summed_like(s, g, x);
    return on_device(s, F(astype, g, x->dtype), x->device);
}

static rill_tensor *set_gradient(struct node *node, rill_tensor *g)
{
    if (is_error(g))
        return g;
    tensor_ref(g);
    tensor_unref(node->gradient);
    node->gradient = g;
    return NULL;
}

/* A sum of 16-bit floats would stop growing, so it is kept wide until round_total(). */
static rill_tensor *accumulate(rill_scope *s, struct node *node, rill_tensor *g)
{
    s->device = node->y->device;
    return set_gradient(node, node->gradient ? ADD(WIDENED(node->gradient, node->y->dtype), g) : g);
}

static rill_tensor *round_total(rill_scope *s, struct node *node)
{
    if (!node->gradient || node->gradient->dtype == node->y->dtype)
        return NULL;
    s->device = node->y->device;
    return set_gradient(node, F(astype, node->gradient, node->y->dtype));
}

static void drop_slices(struct node *node)
{
    while (node->n_slices > 0)
        tensor_unref(node->slices[--node->n_slices].gradient);
    node->sliced = 0;
}

static int by_axis(const void *a, const void *b)
{
    const struct slice_gradient *x = a, *y = b;
    return ORDER_OF(x->cut.axis, y->cut.axis);
}

static rill_tensor *flush_slices(rill_scope *s, struct node *node)
{
    struct slice_gradient *slices = node->slices;
    rill_tensor *error = NULL;
    if (node->n_slices)
        qsort(slices, node->n_slices, sizeof *slices, by_axis);
    for (size_t first = 0, end = 0; !error && first < node->n_slices; first = end) {
        while (end < node->n_slices && slices[end].cut.axis == slices[first].cut.axis)
            end++;
        s->device = node->y->device;
        error = accumulate(s, node, slices_gradient(s, node->y, slices + first, end - first));
    }
    drop_slices(node);
    return error;
}

static rill_tensor *add_slice(rill_scope *s, struct node *node, rill_tensor *g,
                              const struct cut *cut)
{
    rill_tensor *error = node->sliced < tensor_count(node->y) ? NULL : flush_slices(s, node);
    if (error)
        return error;
    if (array_reserve(&node->slices, &node->slices_capacity, node->n_slices + 1,
                      sizeof *node->slices, "gradients"))
        return scope_fail(s);
    node->slices[node->n_slices++] = (struct slice_gradient){tensor_ref(g), *cut};
    node->sliced += tensor_count(g);
    return NULL;
}

/* ---- Applying the rules ---- */

static rill_tensor *pass_back(rill_scope *s, const struct node *node, rill_tensor *g,
                              struct node *source)
{
    s->device = node->y->device;
    return is_error(g) ? g : accumulate(s, source, fitted(s, g, source->y));
}

static rill_tensor *apply_rule(rill_scope *s, const struct node *node, size_t which,
                               struct node *source)
{
    const struct record *r = node->record;
    rill_dtype dtype = dtype_is(node->y->dtype, KIND_INEXACT) ? source->y->dtype : node->y->dtype;
    if (!r->rule.apply || !dtype_is(dtype, KIND_INEXACT))
        return rill_error(s, RILL_ERR_UNSUPPORTED, "rill_grad: %s has no gradient%s%s", r->name,
                          r->rule.apply ? " for " : "", r->rule.apply ? dtypes[dtype].name : "");
    if (r->rule.apply == slice_gradient)
        return add_slice(s, source, node->gradient, r->memo);
    s->device = node->y->device;
    bool conjugates = r->rule.is_holomorphic && dtype_is(node->y->dtype, KIND_COMPLEX);
    rill_tensor *g = conjugates ? F(conj, node->gradient) : node->gradient;
    if (is_error(g))
        return g;
    g = r->rule.apply(
        &(struct backward){s, g, node->y, r->inputs, r->n_inputs, which, r->memo, r->name});
    conjugates &= dtype_is(source->y->dtype, KIND_COMPLEX); /* a real part is the same either way */
    return pass_back(s, node, conjugates ? F(conj, g) : g, source);
}

static rill_tensor *apply_joint_rule(const struct pass *pass, const struct node *node)
{
    rill_scope *s = pass->s;
    const struct record *r = node->record;
    size_t n = r->n_inputs;
    rill_tensor **gradients = alloc_zeroed(n, sizeof(void *) + 1, "gradients"), *error = NULL;
    if (!gradients)
        return scope_fail(s);
    bool *wanted = (bool *)(gradients + n), any = false;
    for (size_t i = 0; i < n; i++)
        any |= wanted[i] = is_needed(pass, node->sources[i]);
    s->device = node->y->device;
    if (any)
        r->rule.apply_jointly(
            &(struct backward){s, node->gradient, node->y, r->inputs, n, 0, r->memo, r->name},
            wanted, gradients);
    for (size_t i = 0; !error && i < n; i++)
        if (wanted[i])
            error = pass_back(s, node, gradients[i], &pass->nodes[node->sources[i]]);
    free(gradients);
    return error;
}

static rill_tensor *apply_rules(const struct pass *pass, const struct node *node)
{
    if (node->record->rule.apply_jointly)
        return apply_joint_rule(pass, node);
    rill_tensor *error = NULL;
    for (size_t i = 0; !error && i < node->record->n_inputs; i++)
        if (is_needed(pass, node->sources[i]))
            error = apply_rule(pass->s, node, i, &pass->nodes[node->sources[i]]);
    return error;
}

static rill_tensor *propagate(struct pass *pass)
{
    rill_scope *s = pass->s;
    size_t start = s->count;
    struct node *last = &pass->nodes[pass->count - 1];
    s->device = last->y->device;
    rill_tensor *error = accumulate(s, last, F(ones_like, last->y));
    for (size_t at = pass->count; !error && at-- > 0;) {
        struct node *node = &pass->nodes[at];
        error = flush_slices(s, node);
        error = error ? error : round_total(s, node);
        s->origin = (struct origin){node->record->op, s->origin.layer, s->origin.serial + 1,
                                    node->record->op != NULL};
        error = error ? error : apply_rules(pass, node);
        if (!node->wanted) {
            tensor_unref(node->gradient);
            node->gradient = NULL;
        }
        if (!error)
            scope_keep_several(s, start, NULL, 0);
    }
    return error;
}

static void pass_free(struct pass *pass)
{
    rill_tensor *dead = NULL;
    for (size_t i = 0; i < pass->count; i++) {
        struct node *node = &pass->nodes[i];
        drop_slices(node);
        free(node->slices);
        record_release(node->record, &dead);
        tensor_unlink(node->y, &dead);
        tensor_drop(node->gradient, &dead);
    }
    tensors_bury(dead);
    free(pass->nodes);
    free(pass->sources);
    free(pass->wanted);
}

/* `x` is wrt[i]. */
static rill_tensor *gradient_of(const struct pass *pass, rill_tensor *x, size_t i)
{
    size_t node = pass->wanted[i]; /* NOLINT(*.NullDereference): the graph was copied */
    return node == NO_NODE ? rill_zeros_like(pass->s, x)
                           : scope_keep(pass->s, tensor_ref(pass->nodes[node].gradient));
}

/* `grads` may be the same array as `wrt`. */
static void differentiate(rill_scope *s, rill_tensor *y, rill_tensor *const wrt[], size_t n,
                          rill_tensor *grads[])
{
    struct pass pass = {.s = s};
    pthread_mutex_lock(&ops_state(s->rt)->lock);
    rill_status status = copy_graph(&pass, y, wrt, n);
    pthread_mutex_unlock(&ops_state(s->rt)->lock);
    rill_tensor *error = status ? scope_fail(s) : NULL;
    rill_device *device = s->device;
    if (!error && pass.count) {
        mark_needed(&pass);
        error = propagate(&pass);
    }
    for (size_t i = 0; i < n; i++) {
        s->device = wrt[i]->device;
        grads[i] = error ? error : gradient_of(&pass, wrt[i], i);
    }
    s->device = device;
    pass_free(&pass);
}

static rill_status check_loss(rill_scope *s, const rill_tensor *y)
{
    if (!dtype_is(y->dtype, KIND_COMPLEX))
        return RILL_OK;
    return refuse(s, "the result is %s, and must be real; take its rill_real() or rill_abs()",
                  dtypes[y->dtype].name);
}

rill_status rill_grad(rill_scope *s, rill_tensor *y, rill_tensor *const wrt[], size_t n,
                      rill_tensor *grads[])
{
    if (CALL_BEGIN(s, &y, 1) || check_loss(s, y) || check_list(s, grads, n, 0))
        return op_fail_several(s, grads, n);
    s->depth--; /* one frame checks both lists */
    if (CALL_BEGIN(s, wrt, n))
        return op_fail_several(s, grads, n);
    differentiate(s, y, wrt, n, grads);
    return op_end_several(s, grads, n);
}

rill_tensor *rill_watch(rill_scope *s, rill_tensor *x)
{
    if (CALL_BEGIN(s, &x, 1) || check_dtype(s, NULL, x->dtype, KIND_INEXACT))
        return op_fail(s);
    return op_end(s, record_watch(s, weak_end(build_alias(s, x)), x));
}

rill_tensor *rill_stop_gradient(rill_scope *s, rill_tensor *x)
{
    if (CALL_BEGIN(s, &x, 1))
        return op_fail(s);
    return op_end(s, is_recorded(x) ? build_alias(s, x) : x);
}
