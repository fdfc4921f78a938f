#include "scheduler/tasks/races.h"

#include "base/alloc.h"
#include "scheduler/workers/fibers.h"

#include <string.h>

/* Calls are recycled, so two tasks that use their own copies of an argument would seem to race. */
static rill_status move_argument(rill_call *call, size_t bytes)
{
    if (!(call->heap_storage = alloc_aligned(bytes, "a task")))
        return RILL_ERR_MEMORY;
    call->parts |= HAS_HEAP_STORAGE;
    call->arg = memcpy(call->heap_storage, call->arg, bytes);
    return RILL_OK;
}

rill_status races_submit(struct worker *self, rill_call *call, size_t arg_size)
{
    if (self->rt->fibers)
        fibers_forget(self->rt->fibers, call);
    tsan_reset(call);
    tsan_reset(&call->children);
    races_add(call);
    return arg_size && !(call->parts & HAS_HEAP_STORAGE) ? move_argument(call, arg_size) : RILL_OK;
}

void races_join(const rill_call *call)
{
    tsan_acquire(call);
    tsan_acquire(&call->children);
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        data_clocks_acquire(a->data, a->mode);
        if (a->partial)
            tsan_acquire(a->partial);
    }
}

void races_add(const rill_call *call)
{
    tsan_release(call);
}

void races_end(const rill_call *call)
{
    const rill_group *group = LOAD_RELAXED(&call->group);
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        data_clocks_release(a->data, a->mode);
        if (a->partial)
            tsan_release(a->partial);
    }
    tsan_release(group);
    tsan_release(group->rt);
}

static void call_as(struct worker *self, const void *owner, const char *name,
                    void (*function)(void *), void *arg)
{
    if (self->rt->fibers)
        fibers_call(self->rt->fibers, &self->occupant->stack, owner, name, function, arg);
    else
        function(arg);
}

struct step {
    const rill_call *call;
    void (*function)(void *);
    void *arg;
};

static void run_step(void *arg)
{
    const struct step *step = arg;
    races_join(step->call);
    step->function(step->arg);
}

void races_run(struct worker *self, rill_call *call, void (*step)(void *), void *arg)
{
    call_as(self, call, call->name, run_step, &(struct step){call, step, arg});
}

struct piece {
    rill_group *group;
    rill_range_fn *body;
    size_t begin, end;
    void *arg;
    rill_status status;
};

static void run_piece(void *arg)
{
    struct piece *piece = arg;
    tsan_acquire(piece);
    piece->status = piece->body(piece->begin, piece->end, piece->arg);
    tsan_release(piece->group);
}

rill_status races_run_piece(rill_group *group, rill_range_fn *body, size_t begin, size_t end,
                            void *arg)
{
    struct piece piece = {group, body, begin, end, arg};
    struct worker *self = worker_here(group->rt);
    tsan_release(&piece);
    call_as(self, NULL, "a loop", run_piece, &piece);
    return piece.status;
}
