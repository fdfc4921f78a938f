/* Gradients through a run. A routine that was built for watched inputs keeps its traced tensors,
 * with their records. The gradient of one of its outputs is another routine, traced from those,
 * which takes the same inputs and that output's gradient. It computes again what it needs of the
 * forward run. */
#include "base/alloc.h"
#include "ops/programs/program.h"
#include "ops/record.h"

/* A record's inputs are the run's, then the watched tensors that the build used from outside, and
 * last a tensor that keeps the routine. */
struct memo {
    struct routine *routine;
    size_t output;
};

/* The key is the routine that it is the gradient of, which output, and for which inputs. */
struct request {
    struct memo of;
    const bool *wanted;
    rill_tensor *upstream;
    size_t n_wanted, key_size;
    void *key;
    struct routine *found;
    struct failure *failure;
};

/* The load acquires a routine that trace_in_turn() has published. */
static struct routine *find(const struct request *r)
{
    struct routine *each = atomic_load(&r->of.routine->root->gradients);
    while (each && (each->key_size != r->key_size || memcmp(each->key, r->key, r->key_size) != 0))
        each = each->next;
    return each;
}

/* Real numbers whose sum has the gradient `g` with respect to `y`. */
static rill_tensor *weighted(rill_scope *s, rill_tensor *y, rill_tensor *g)
{
    if (!dtype_is(y->dtype, KIND_COMPLEX))
        return MUL(y, g);
    return ADD(MUL(F(real, y), F(real, g)), MUL(F(imag, y), F(imag, g)));
}

/* `list` has room for the wanted inputs. */
static rill_status trace(struct routine *routine, const struct request *r, rill_tensor *list[])
{
    const struct routine *forward = r->of.routine, *root = forward->root;
    rill_scope *s = root->trace;
    size_t n = 0;
    for (size_t i = 0; i < forward->n_inputs; i++) {
        routine->inputs[i] = forward->inputs[i];
        if (r->wanted[i])
            list[n++] = forward->inputs[i].traced;
    }
    rill_tensor *g = routine_trace_input(s, &routine->inputs[forward->n_inputs], r->upstream, true);
    rill_tensor *loss = weighted(s, forward->outputs[r->of.output].traced, g);
    rill_status status = rill_grad(s, loss, list, n, list);
    for (size_t i = 0; i < n; i++)
        routine->outputs[i].traced = list[i];
    const struct compiling how = {root->plan->name, root->device, root->skipped_passes};
    return status ? status : routine_compile(routine, s, &how);
}

static void trace_in_turn(void *context)
{
    struct request *r = context;
    struct routine *root = r->of.routine->root;
    if ((r->found = find(r)))
        return;
    struct routine *routine =
        routine_new(root->roster, r->of.routine->n_inputs + 1, r->n_wanted, r->key, r->key_size);
    rill_tensor **list = routine ? alloc_zeroed(r->n_wanted, sizeof(void *), "gradients") : NULL;
    if (!list || trace(routine, r, list)) {
        r->failure = failure_from_last_error();
        routine_release(routine);
    } else {
        routine->root = root;
        routine->next = atomic_load(&root->gradients);
        atomic_store(&root->gradients, r->found = routine);
    }
    free(list);
}

/* It lasts as long as its root. NULL on failure. */
static struct routine *gradient_routine(const struct backward *back, const bool wanted[],
                                        rill_tensor *upstream)
{
    struct request r = {*(const struct memo *)back->memo, wanted, upstream};
    size_t n = r.of.routine->n_inputs;
    for (size_t i = 0; i < n; i++)
        r.n_wanted += r.wanted[i];
    if (!(r.key = alloc_zeroed(1, r.key_size = sizeof r.of + n, "gradients")))
        return NULL;
    memcpy(mempcpy(r.key, &r.of, sizeof r.of), r.wanted, n);
    if (!(r.found = find(&r)) &&
        !bridge_take_turn(r.of.routine->roster->turn, "plan", trace_in_turn, &r) && r.failure) {
        failure_report(r.failure);
        failure_release(r.failure);
    }
    free(r.key);
    return r.found;
}

static rill_status find_all(const struct backward *back, const bool wanted[], rill_tensor *out[])
{
    const struct routine *forward = ((const struct memo *)back->memo)->routine;
    size_t n = forward->n_inputs;
    for (size_t i = 0; i < back->n_inputs; i++)
        if (wanted[i] && (i >= n || !*forward->inputs[i].leaves))
            return rill_fail(
                RILL_ERR_UNSUPPORTED,
                "rill_grad: %s has a watched tensor as a constant; make that one of its "
                "inputs, or cut the path with rill_stop_gradient()",
                forward->plan->name);
    rill_scope *s = back->s;
    rill_tensor *g =
        back->g->reduced ? F(to_full_precision, back->g) : F(astype, back->g, back->y->dtype);
    if (is_error(g))
        return rill_status_of(g);
    struct routine *routine = gradient_routine(back, wanted, g);
    rill_tensor **list = routine ? alloc_zeroed(2 * n + 1, sizeof(void *), "gradients") : NULL;
    if (!list)
        return RILL_ERR_INVALID;
    memcpy(list, back->inputs, n * sizeof(void *));
    list[n] = g;
    rill_tensor **results = list + n + 1;
    s->device = routine->root->device;
    rill_status status = routine_run_recorded(s, routine, list, results);
    for (size_t i = 0; !status && i < n; i++)
        out[i] = wanted[i] ? *results++ : NULL;
    free(list);
    return status;
}

static void run_gradient(const struct backward *back, const bool wanted[], rill_tensor *out[])
{
    rill_tensor *error = find_all(back, wanted, out) ? scope_fail(back->s) : NULL;
    for (size_t i = 0; error && i < back->n_inputs; i++)
        out[i] = error;
}

static rill_status record_outputs(rill_scope *s, struct routine *routine,
                                  rill_tensor *const inputs[], rill_tensor *outputs[])
{
    const struct build *build = &routine->root->build;
    size_t n = routine->n_inputs + build->n_watched + 1;
    rill_tensor **all = alloc_zeroed(n, sizeof(void *), "gradients");
    if (!all)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < n - 1; i++)
        all[i] = i < routine->n_inputs ? inputs[i] : build->watched[i - routine->n_inputs];
    const struct operation keeper = {"program", NODE_INPUT, .detail = &routine->root->detail};
    all[n - 1] = build_input(s, RILL_BOOL, RILL_SHAPE_SCALAR, &keeper);
    struct rule rule = {.reads = READS_INPUTS, .apply_jointly = run_gradient};
    for (size_t i = 0; i < routine->n_outputs; i++)
        outputs[i] = is_error(all[n - 1]) ? all[n - 1]
                                          : record(s, outputs[i], rule, all, n,
                                                   &(struct memo){routine, i}, sizeof(struct memo));
    free(all);
    return RILL_OK;
}

rill_status routine_run_recorded(rill_scope *s, struct routine *routine,
                                 rill_tensor *const inputs[], rill_tensor *outputs[])
{
    const struct build *build = &routine->root->build;
    bool records = any_is_recorded(inputs, routine->n_inputs) ||
                   any_is_recorded(build->watched, build->n_watched);
    rill_status status = routine_run(s, routine, inputs, outputs);
    return status || !records ? status : record_outputs(s, routine, inputs, outputs);
}
