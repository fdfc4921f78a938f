#include "scheduler/devices/chooser.h"

#include "base/alloc.h"
#include "scheduler/devices/device.h"
#include "scheduler/tasks/halos.h"

enum {
    ESTIMATES = 4096,
    NEARBY = 8,        /* places in which an estimate may be */
    SAMPLE_EVERY = 64, /* runs on a device */
    RETRY_EVERY = 256, /* times that a device has lost, in case its estimate was unlucky */
    ENOUGH_QUEUED = 4  /* calls on a device, if they take LONG_BACKLOG too */
};

#define LEAST_DEVICE_TIME (20 * MICROSECOND) /* a launch, and the wait for it */
#define LONG_BACKLOG MILLISECOND

struct estimate {
    uint64_t id, last_used;
    int64_t cost;
    unsigned samples, runs, losses;
    bool on_trial; /* a call is on its way to measure it */
};

struct chooser {
    pthread_mutex_t lock; /* for all of it, and for each device's `load` */
    uint64_t clock;
    size_t queued; /* calls that wait for a worker */
    /* Calls that only devices can run, while those have enough. Whenever there are any, some device
     * has a call outstanding, whose end brings them out. */
    struct call_list parked;
    struct estimate estimates[ESTIMATES];
};

struct chooser *chooser_new(void)
{
    struct chooser *chooser = alloc_zeroed(1, sizeof *chooser, "auto");
    if (chooser)
        pthread_mutex_init(&chooser->lock, NULL);
    return chooser;
}

static struct estimate *estimate_of(struct chooser *chooser, const rill_call *call,
                                    const rill_device *device)
{
    uint64_t id = (call->placing->key + device->lane.slot) * 0x9e3779b97f4a7c15;
    struct estimate *nearby = &chooser->estimates[(id >> 32) % (ESTIMATES - NEARBY)],
                    *found = nearby;
    for (size_t i = 1; i < NEARBY && found->id != id; i++)
        if (nearby[i].id == id || nearby[i].last_used < found->last_used)
            found = &nearby[i];
    if (found->id != id)
        *found = (struct estimate){.id = id};
    found->last_used = ++chooser->clock;
    return found;
}

/* A device's first run is not a fair one: it may compile. */
static bool is_known(const struct estimate *estimate, const rill_device *device)
{
    return estimate->samples > !device_is_cpu(device);
}

/* What is read again and again is worth moving, though no one read would repay it. */
static double time_to_bring(const rill_data *data, size_t bytes, const rill_device *device)
{
    uint64_t valid = LOAD_RELAXED(&data->valid);
    if (!valid || valid & device_bit(device))
        return 0;
    const rill_device *owner = atomic_load(&device->rt->devices[__builtin_ctzll(valid)]);
    return (device_copy_time(owner, bytes) + device_copy_time(device, bytes)) /
           (1 + LOAD_RELAXED(&data->devices.auto_reads));
}

static int64_t copy_time(const rill_call *call, const rill_device *device)
{
    double total = 0;
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        if (a->mode & RILL_READ && !access_is_to_edges(a))
            total += time_to_bring(a->data, a->data->bytes, device);
    for (struct edges walk = {call}; edges_next(&walk);)
        total += time_to_bring(walk.edge.data, volume_of(walk.edge.box.size), device);
    return (int64_t)total;
}

struct choice {
    rill_device *device;
    int64_t finish; /* from now */
    bool is_trial, awaits_trial;
};

static void consider(struct chooser *chooser, const rill_call *call, rill_device *device,
                     int64_t cpu_time, struct choice *best)
{
    struct estimate *estimate = estimate_of(chooser, call, device);
    int64_t copies = copy_time(call, device);
    if (!is_known(estimate, device)) {
        bool promising = cpu_time > copies + LEAST_DEVICE_TIME;
        best->awaits_trial |= estimate->on_trial;
        if (promising && !estimate->on_trial)
            *best = (struct choice){device, 0, .is_trial = true};
        return;
    }
    /* Behind the calls that wait for a worker, the CPU is slower than it looks. But an op uses all
     * the cores, and a device that is no GPU may only be those same cores. */
    bool relieves = device->is_gpu || !(call->options & CALL_OP);
    double patience = best->device == device->rt->cpu && relieves
                          ? 1 + (double)chooser->queued / (double)device->rt->settings.workers
                          : 1;
    int64_t finish = MAX(device->load.busy_until - clock_now(), 0) + copies + estimate->cost;
    if ((double)finish < patience * (double)best->finish)
        *best = (struct choice){device, finish, ++estimate->runs % SAMPLE_EVERY == 0,
                                best->awaits_trial};
    else if (finish / 4 < best->finish && ++estimate->losses % RETRY_EVERY == 0)
        *best = (struct choice){device, 0, .is_trial = true};
}

static struct choice choose(struct chooser *chooser, rill_runtime *rt, const rill_call *call)
{
    uint64_t candidates = call->placing->candidates;
    struct choice best = {NULL, INT64_MAX};
    if (candidates & ON_HOST) {
        struct estimate *estimate = estimate_of(chooser, call, rt->cpu);
        best = (struct choice){rt->cpu, estimate->cost + copy_time(call, rt->cpu)};
        if (!is_known(estimate, rt->cpu) || ++estimate->losses % RETRY_EVERY == 0)
            return best;
    }
    int64_t cpu_time = best.finish;
    FOR_EACH_DEVICE (device, rt)
        if (candidates & device_bit(device) && !atomic_load(&device->is_lost) && best.finish > 0)
            consider(chooser, call, device, cpu_time, &best);
    if (!best.device && !best.awaits_trial) /* all are lost, so any will do to fail on */
        best.device = atomic_load(&rt->devices[__builtin_ctzll(candidates)]);
    return best;
}

/* Choosing later is choosing better, as long as the device does not run dry meanwhile. */
static bool can_wait(const rill_call *call, struct choice choice)
{
    if (!choice.device)
        return true;
    const struct load *load = &choice.device->load;
    bool has_enough =
        load->outstanding >= ENOUGH_QUEUED && load->busy_until - clock_now() > LONG_BACKLOG;
    return !(call->placing->candidates & ON_HOST) && choice.finish > 0 &&
           (has_enough || (choice.awaits_trial && load->outstanding > 1));
}

/* With the lock held. NULL if the call should wait. */
static rill_device *assign(struct chooser *chooser, rill_runtime *rt, rill_call *call)
{
    struct choice choice = choose(chooser, rt, call);
    if (can_wait(call, choice))
        return NULL;
    rill_device *device = choice.device;
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        STORE_RELAXED(
            &a->data->devices.auto_reads,
            a->mode == RILL_READ ? MIN(LOAD_RELAXED(&a->data->devices.auto_reads) + 1, 1000) : 0);
    call->steps &= ~STEP_AUTO;
    call->placing->is_chosen = true;
    if (device_is_cpu(device))
        return device;
    call->steps |= STEP_DEVICE;
    struct estimate *estimate = estimate_of(chooser, call, device);
    estimate->on_trial |= call->placing->is_timed = choice.is_trial;
    device->load.busy_until = MAX(device->load.busy_until, clock_now()) + estimate->cost;
    device->load.outstanding++;
    return call->device = device;
}

void chooser_note_queued(rill_runtime *rt, rill_call *call)
{
    pthread_mutex_lock(&rt->chooser->lock);
    rt->chooser->queued += !call->placing->is_queued;
    call->placing->is_queued = true;
    pthread_mutex_unlock(&rt->chooser->lock);
}

bool chooser_place(struct worker *self, rill_call *call)
{
    struct chooser *chooser = self->rt->chooser;
    pthread_mutex_lock(&chooser->lock);
    chooser->queued -= call->placing->is_queued;
    rill_device *device = assign(chooser, self->rt, call);
    if (!device)
        call_list_add(&chooser->parked, call);
    pthread_mutex_unlock(&chooser->lock);
    if (device && !device_is_cpu(device))
        lane_send(&device->lane, call);
    return device == self->rt->cpu;
}

/* A quick run is believed at once, since noise only ever slows one down. */
void chooser_note_run(rill_device *device, const rill_call *call, int64_t nanoseconds)
{
    struct chooser *chooser = device->rt->chooser;
    pthread_mutex_lock(&chooser->lock);
    struct estimate *estimate = estimate_of(chooser, call, device);
    if (nanoseconds) {
        bool slower = is_known(estimate, device) && nanoseconds > estimate->cost;
        estimate->cost = slower ? (3 * estimate->cost + nanoseconds) / 4 : nanoseconds;
        estimate->samples = MIN(estimate->samples + 1, 2);
    }
    estimate->on_trial &= !call->placing->is_timed;
    pthread_mutex_unlock(&chooser->lock);
}

void chooser_note_finished(struct worker *self, rill_device *device, size_t count)
{
    struct chooser *chooser = self->rt->chooser;
    struct call_list placed = {0};
    pthread_mutex_lock(&chooser->lock);
    if ((device->load.outstanding -= count) == 0)
        device->load.busy_until = 0;
    while (chooser->parked.first && assign(chooser, self->rt, chooser->parked.first))
        call_list_add(&placed, call_list_take(&chooser->parked));
    pthread_mutex_unlock(&chooser->lock);
    for (rill_call *call; (call = call_list_take(&placed));)
        lane_send(&call->device->lane, call);
}
