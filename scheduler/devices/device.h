/* A device, and its copies of data. Apart from the CPU and auto, each has one thread, which alone
 * touches its buffers. */
#ifndef SCHEDULER_DEVICES_DEVICE_H
#define SCHEDULER_DEVICES_DEVICE_H

#include "scheduler/data/data.h"
#include "scheduler/queues/lane.h"

enum { DEVICE_NAME_SIZE = 48 };

/* The calls that auto has given a device; under the chooser's lock. */
struct load {
    size_t outstanding;
    int64_t busy_until;
};

struct copy {
    rill_device *device;
    rill_data *data; /* under the device's lock; NULL once that is destroyed */
    void *buffer;    /* NULL while evicted */
    size_t bytes;
    bool is_host;              /* the buffer is the host's bytes */
    bool is_constant;          /* and it may not be written */
    void *mapped;              /* the host's bytes are the buffer's */
    uint64_t turn;             /* the last of the device's calls to use it */
    uint64_t doubts;           /* see sync.h */
    struct copy *next_of_data; /* then, next to be discarded */
    struct copy *next_dying;
    struct copy *newer, *older; /* among those that have a buffer */

    /* While the buffer has a partial result; see tasks/modes.h. */
    struct line *partial_of; /* where its reducers were in line */
    void *partial;           /* room for it on the host, so that a lack of that cannot lose it */

    /* Of a tile; see edges.h and data/tile.h. */
    uint32_t cells_on_host;   /* that have been brought there since the device last wrote it */
    uint32_t filled;          /* a bit for each direction in which the margin has an edge */
    uint64_t edge_versions[]; /* of the neighbour that it came from; 0 if that is not known */
};

struct rill_device {
    struct lane lane; /* first; see lane_of() */
    rill_runtime *rt;
    char name[DEVICE_NAME_SIZE];
    bool is_gpu;
    rill_device_info info;
    rill_backend backend;
    void *state;
    struct load load;
    atomic_bool is_lost;
    _Atomic double copy_speed; /* bytes in a nanosecond, as measured */

    /* Its thread's. */
    struct pool pool;
    struct pool_shelf shelf;
    size_t in_use; /* bytes */
    struct copy *newest, *oldest;
    uint64_t turn, synced_turn; /* it counts calls */
    size_t queued, chosen;      /* calls since the last sync; auto's, since it last settled */
    rill_call *serving;
    const rill_data *copied; /* for a trace, during a copy */
    const char *copy_cause;
    atomic_size_t shown_bytes;
    struct call_list unsettled;
    struct failure *lost;
    uint64_t tickets, own_tickets, failed_tickets; /* that are out; of `serving`; with a failure */
    struct {
        char name[96];
        struct failure *failure;
    } checks[RILL_CHECK_TICKETS];

    pthread_mutex_t lock; /* for the rest */
    struct copy *discarded, *dying;
    size_t discarded_bytes, dying_bytes;
    bool closed;
};

/* The open ones, apart from the CPU. */
#define FOR_EACH_DEVICE(device, rt)                                    \
    for (rill_device *device = atomic_load(&(rt)->devices[1]); device; \
         device = atomic_load(&(rt)->devices[device->lane.slot + 1]))

static inline bool device_is_cpu(const rill_device *device)
{
    return device->lane.slot == 0;
}

static inline bool device_is_auto(const rill_device *device)
{
    return device->lane.slot == AUTO_SLOT;
}

/* In a datum's `valid`. Auto has none. */
static inline uint64_t device_bit(const rill_device *device)
{
    return UINT64_C(1) << device->lane.slot;
}

static inline bool copy_is_sole(const rill_device *device, const rill_data *data)
{
    return atomic_load(&data->valid) == device_bit(device);
}

/* Whether a call could ever run there, given its largest datum and the sum of them all. */
static inline bool device_has_room(const rill_device *device, size_t largest, size_t total)
{
    return largest <= device->info.largest_buffer && total <= device->info.memory;
}

/* The failure for one that could not. */
rill_status device_refuse(const rill_device *device, size_t largest, size_t total);

/* Nanoseconds, between the device and the host. */
static inline double device_copy_time(const rill_device *device, size_t bytes)
{
    double moved = device->info.shares_memory && bytes >= SHARED_LEAST ? 0 : (double)bytes;
    return device_is_cpu(device) ? 0 : COPY_LATENCY + moved / LOAD_RELAXED(&device->copy_speed);
}

#endif
