#include "scheduler/workers/fibers.h"

#include "base/alloc.h"
#include "base/sanitizers.h"
#include "base/spin.h"

#include <link.h>

/* Clang's ThreadSanitizer tells 256 threads apart, and the real ones need some of those. */
enum { N_FIBERS = 128 };

struct fiber {
    void *handle, *stack; /* made by its first user */
    const void *owner;
    uint64_t idle_since;
    bool is_busy;
};

struct fibers {
    struct spin lock; /* for all but a busy fiber's handle and stack */
    uint64_t time;
    struct fiber all[N_FIBERS];
};

struct fibers *fibers_new(void)
{
    return alloc_zeroed(1, sizeof(struct fibers), "the runtime");
}

void fibers_free(struct fibers *fibers)
{
    for (size_t i = 0; fibers && i < N_FIBERS; i++) {
        if (fibers->all[i].handle)
            __tsan_destroy_fiber(fibers->all[i].handle);
        stack_free(fibers->all[i].stack);
    }
    free(fibers);
}

static struct fiber *take(struct fibers *fibers, const void *owner)
{
    struct fiber *best = NULL;
    spin_lock(&fibers->lock);
    for (struct fiber *fiber = fibers->all; fiber < fibers->all + N_FIBERS; fiber++) {
        bool is_owners = owner && fiber->owner == owner;
        if (!fiber->is_busy && (!best || is_owners || fiber->idle_since < best->idle_since))
            best = fiber;
        if (best == fiber && is_owners)
            break;
    }
    if (best) {
        best->is_busy = true;
        best->owner = owner;
    }
    spin_unlock(&fibers->lock);
    return best;
}

static void give_back(struct fibers *fibers, struct fiber *fiber)
{
    spin_lock(&fibers->lock);
    fiber->is_busy = false;
    fiber->idle_since = ++fibers->time;
    spin_unlock(&fibers->lock);
}

void fibers_forget(struct fibers *fibers, const void *owner)
{
    spin_lock(&fibers->lock);
    for (struct fiber *fiber = fibers->all; fiber < fibers->all + N_FIBERS; fiber++)
        if (fiber->owner == owner)
            fiber->owner = NULL;
    spin_unlock(&fibers->lock);
}

/* Hidden, or the fiber would come after all that its maker has done. */
static bool equip(struct fiber *fiber)
{
    tsan_hide();
    if (!fiber->handle && stack_reserve(&fiber->stack))
        fiber->handle = __tsan_create_fiber(0);
    tsan_show();
    return fiber->handle != NULL;
}

static int excuse_block(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size, (void)context;
    for (size_t i = 0; module->dlpi_tls_data && i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            AnnotateBenignRaceSized("", 0, module->dlpi_tls_data, module->dlpi_phdr[i].p_memsz,
                                    "thread-local variables");
    return 0;
}

/* The fibers on one thread take turns with its thread-local variables, such as errno. */
static void excuse_thread_locals(void)
{
    static _Thread_local bool are_excused;
    if (!are_excused)
        dl_iterate_phdr(excuse_block, NULL);
    are_excused = true;
}

void fibers_call(struct fibers *fibers, struct stack *stack, const void *owner, const char *name,
                 void (*function)(void *), void *arg)
{
    struct fiber *fiber = take(fibers, owner);
    if (fiber && equip(fiber)) {
        excuse_thread_locals();
        __tsan_set_fiber_name(fiber->handle, name);
        stack_switch_to_fiber(stack, fiber->stack, fiber->handle, function, arg);
    } else {
        function(arg);
    }
    if (fiber)
        give_back(fibers, fiber);
}
