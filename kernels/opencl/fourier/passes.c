#include "kernels/opencl/fourier/passes.h"

#include "kernels/opencl/fourier/recent.h"

#include <math.h>

/* Some of the kernel's sequences, on their way through the passes. */
struct flow {
    const struct call *call;
    const struct transform *transform;
    void *const *scratch; /* two buffers, which take turns */
    int64_t first_outer, outer, inner;
    void *from; /* what the last pass stored; NULL while they are in the operand */
};

bool fourier_accepts(const struct device *device, const rill_kernel *k)
{
    return (k->kind == RILL_KERNEL_FFT || k->kind == RILL_KERNEL_INVERSE_FFT) &&
           type_computes(device, k->dtype) && tile_bytes_of(device) >= LEAST_TILE_BYTES;
}

static bool is_complex(rill_dtype dtype)
{
    return dtype == RILL_COMPLEX64 || dtype == RILL_COMPLEX128;
}

static enum form form_of(const rill_kernel *k)
{
    return !is_complex(k->dtype)                                        ? FORM_REAL_INVERSE_FFT
           : is_complex(k->before->steps[k->before->n_steps - 1].dtype) ? FORM_FFT
                                                                        : FORM_REAL_FFT;
}

static int64_t tile_of(const struct device *device, const struct plan *plan)
{
    return (int64_t)(tile_bytes_of(device) / plan->term_bytes);
}

/* ---- One pass ---- */

/* A group takes as many columns as fit, unless that leaves cores idle. Even then, each work-item
 * should have a butterfly. */
static int64_t shift_for(const struct flow *f, const Pass *pass)
{
    enum { GROUPS_FOR_CORE = 4 };
    const struct device *device = f->call->job.device;
    int64_t fit = tile_of(device, &f->transform->plan) / room_for(pass->length), shift = 0;
    int64_t wanted = clamped(pass->columns / (GROUPS_FOR_CORE * device->cores),
                             pieces(LARGEST_UNROLLED * f->call->group, pass->length), INT64_MAX);
    while (INT64_C(2) << shift <= clamped(wanted, 1, fit) && INT64_C(1) << shift < pass->columns)
        shift++;
    return shift;
}

/* `columns` is for one sequence. */
static rill_status enqueue(struct flow *f, const struct entry *entry, Pass pass, int64_t columns)
{
    const struct transform *t = f->transform;
    struct job job = f->call->job;
    pass.first_outer = f->first_outer;
    pass.inner = f->inner;
    pass.columns = f->outer * columns * f->inner;
    pass.shift = shift_for(f, &pass);
    pass.reads_operand = !f->from;
    pass.is_inverse = job.kernel->kind == RILL_KERNEL_INVERSE_FFT;
    void *to = pass.writes_result ? NULL : f->scratch[f->from == f->scratch[0]];
    struct own own = {BUFFERS(job.buffers[0], to, f->from, t->tables, t->schedule, t->filter),
                      SIZES(&pass)};
    f->from = to;
    return call_enqueue(f->call, entry, pieces(pass.columns, INT64_C(1) << pass.shift), own);
}

/* ---- Whole transforms ---- */

/* Each pass in turn. The last may filter what it stores, and may write the result. */
static rill_status run_passes(struct flow *f, bool filters, bool writes_result)
{
    const struct transform *t = f->transform;
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < t->plan.n_passes; i++) {
        bool is_last = i + 1 == t->plan.n_passes;
        Pass pass = t->passes[i];
        pass.filters = filters && is_last;
        pass.writes_result = writes_result && is_last;
        status = enqueue(f, f->call->first, pass, pass.size / pass.length);
    }
    return status;
}

static bool unpairs_apart(const struct plan *plan, enum form form)
{
    return form == FORM_REAL_FFT && plan->terms < plan->n && plan->n_passes > 1;
}

static rill_status run_transform(struct flow f, enum form form)
{
    const struct plan *plan = &f.transform->plan;
    if (plan->n_passes == 1)
        return run_passes(&f, plan_convolves(plan), true);
    rill_status status = plan_convolves(plan) ? run_passes(&f, true, false) : RILL_OK;
    if (!status)
        status = run_passes(&f, false, !unpairs_apart(plan, form));
    if (status || !unpairs_apart(plan, form))
        return status;
    Pass terms = f.transform->passes[0];
    terms.length = 1;
    terms.writes_result = true;
    return enqueue(&f, f.call->second, terms, plan->terms);
}

static size_t scratch_buffers(const struct plan *plan, enum form form)
{
    size_t passes = plan->n_passes * (plan->n_passes > 1 && plan_convolves(plan) ? 2 : 1);
    return (size_t)clamped((int64_t)(passes + unpairs_apart(plan, form)) - 1, 0, 2);
}

/* How much of the outer axis goes through the passes together. That bounds the scratch space. */
static int64_t outer_at_once(struct job job, const struct plan *plan)
{
    enum { MOST_BYTES = 1 << 27, MEMORY_SHARE = 16 };
    const rill_kernel *k = job.kernel;
    int64_t bytes = clamped((int64_t)(job.device->memory / MEMORY_SHARE), 1, MOST_BYTES);
    int64_t fit = bytes / (int64_t)plan->term_bytes / plan->size / k->inner;
    return plan->n_passes == 1 ? k->outer : clamped(fit, 1, k->outer);
}

static rill_status run_all(const struct call *call, const struct plan *plan, void *const scratch[2])
{
    struct device *device = call->job.device;
    const rill_kernel *k = call->job.kernel;
    struct transform *t;
    rill_status status = transform_find(device, plan, &t);
    for (int64_t first = 0, each = outer_at_once(call->job, plan); !status && first < k->outer;
         first += each) {
        struct flow f = {call, t, scratch, first, clamped(k->outer - first, 1, each), k->inner};
        status = run_transform(f, form_of(k));
    }
    transforms_trim(device);
    return status;
}

/* A GPU's work-item needs several loads on their way at once, unless its map has much to compute.
 */
static int64_t terms_at_once(struct job job, const struct plan *plan)
{
    enum { LIGHT_STEPS = 24, BYTES_IN_FLIGHT = 32 };
    bool waits = !job.device->is_serial && job.kernel->before->n_steps <= LIGHT_STEPS;
    return waits ? BYTES_IN_FLIGHT / (int64_t)plan->term_bytes : 1;
}

static rill_status open_call(struct call *call, struct job job, const struct plan *plan)
{
    const rill_kernel *k = job.kernel;
    enum form form = form_of(k);
    int64_t given = form == FORM_REAL_INVERSE_FFT ? k->extent / 2 + 1 : k->extent;
    int64_t tile = tile_of(job.device, plan), at_once = terms_at_once(job, plan);
    double terms = (double)k->outer * (double)(plan->size + 1) * (double)k->inner;
    const struct recipe recipe = {
        form,
        k->dtype,
        k->before,
        .width = k->inner > 1 ? k->inner : given,
        .across = k->inner > 1,
        .reach = fmax(terms * (plan->terms < plan->n ? 2 : 1), (double)(at_once * plan->size)),
        .parameter = k->epsilon,
        .n_sizes = N_SIZES(Pass),
        DEFINES({"TILE", tile}, {"AT_ONCE", at_once})};
    return call_open(call, job, &recipe);
}

rill_status launch_fourier(struct job job)
{
    const rill_kernel *k = job.kernel;
    size_t term_bytes = type_size(k->dtype) * (is_complex(k->dtype) ? 1 : 2);
    struct plan plan = plan_of(job.device, k->extent, form_of(k) != FORM_FFT, term_bytes);
    size_t bytes = (size_t)(outer_at_once(job, &plan) * plan.size * k->inner) * term_bytes;
    struct call call;
    void *scratch[2] = {NULL, NULL};
    rill_status status = open_call(&call, job, &plan);
    for (size_t i = 0; !status && i < scratch_buffers(&plan, form_of(k)); i++)
        status = scratch_borrow(job, bytes, &scratch[i]);
    if (!status)
        status = run_all(&call, &plan, scratch);
    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        scratch_return(job, bytes, scratch[i]);
    return status;
}
