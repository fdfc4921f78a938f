#include "graph/bridge/apply.h"

#include "base/alloc.h"
#include "base/sanitizers.h"
#include "graph/bridge/bridge.h"

static void end_application(struct detail *detail)
{
    struct application *application = (struct application *)detail;
    struct failure *failure = atomic_load(&application->failure);
    if (failure && application->op.done)
        rill_fail(failure->status, "%s", failure->message);
    if (application->op.done) {
        tsan_acquire(detail); /* each of its runs has released that */
        application->op.done(application->op.arg, failure ? failure->status : RILL_OK);
    }
    failure_release(failure);
    free(application->variants);
}

static rill_status keep_variants(struct application *application, int64_t count)
{
    rill_op *op = &application->op;
    if (op->variant && bridge_copy_variants(op->variant, &application->variants, &op->variant))
        return rill_fail(last_error()->status, "%s: %s", op->name, rill_last_error());
    for (rill_task_variant *v = (void *)op->variant; v; v = (void *)v->next)
        if (!v->items[0] && !v->items[1] && !v->items[2])
            v->items[0] = (size_t)count;
    return RILL_OK;
}

struct application *application_new(const rill_op *op, const char *name, int64_t count)
{
    size_t strings = strlen(name) + 1 + (op->annotation ? strlen(op->annotation) + 1 : 0);
    struct application *application = detail_new(sizeof *application + op->arg_size + strings);
    if (!application)
        return NULL;
    application->op = *op;
    if (op->arg_size)
        application->op.arg = memcpy(application->copies, op->arg, op->arg_size);
    char *next = (char *)application->copies + op->arg_size;
    application->op.name = next;
    next = stpcpy(next, name) + 1;
    if (op->annotation)
        application->op.annotation = memcpy(next, op->annotation, strlen(op->annotation) + 1);
    if (keep_variants(application, count)) {
        detail_release(&application->detail);
        return NULL;
    }
    application->detail.clean_up = end_application;
    return application;
}

void application_fail(struct application *application, struct failure *failure)
{
    if (!atomic_compare_exchange_strong(&application->failure, &(struct failure *){NULL},
                                        failure_retain(failure)))
        failure_release(failure);
}

rill_status application_run(const struct step *step, rill_call *call, void *const data[])
{
    const rill_op *op = application_op(step);
    const struct arguments *all = step->arguments;
    rill_array few[8] = {0};
    rill_array *arrays =
        all->n <= COUNT_OF(few) ? few : alloc_zeroed(all->n, sizeof *arrays, "an op");
    if (!arrays)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < all->n; i++) {
        char *bytes = step_address(step, data, all->list[i].buffer);
        arrays[i] = all->list[i].array;
        arrays[i].elements = bytes ? bytes + all->list[i].start : NULL;
    }
    rill_status status = op->cpu(call, arrays[0], arrays + 1, all->n - 1, op->arg);
    if (arrays != few)
        free(arrays);
    return status;
}

const rill_task_variant *application_variants(const struct step *step)
{
    const struct arguments *all = step->arguments;
    for (size_t i = 0; i < all->n; i++)
        if (all->list[i].start)
            return NULL;
    return application_op(step)->variant;
}

rill_status application_launch(const struct step *step, const rill_device *device,
                               void *const data[])
{
    const rill_op *op = application_op(step);
    const struct arguments *all = step->arguments;
    void **buffers = alloc_zeroed(all->n, sizeof *buffers, "an op");
    if (!buffers)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < all->n; i++)
        buffers[i] = data[all->list[i].buffer];
    rill_status status = bridge_queue_variant(
        device, (rill_device_task){op->name, op->variant, all->n, op->arg, op->arg_size}, buffers);
    free(buffers);
    return status;
}
