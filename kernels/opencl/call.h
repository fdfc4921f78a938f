/* Launching generated kernels: what the files for each kernel class share. */
#ifndef KERNELS_OPENCL_CALL_H
#define KERNELS_OPENCL_CALL_H

#include "kernels/opencl/source.h"

typedef int64_t Index;
#include "kernels/opencl/templates/sizes.h"

#define N_SIZES(type) (sizeof(type) / sizeof(Index))

enum { ENOUGH_GROUPS = 1024 }; /* to fill a large GPU several times */

/* One kernel of Rill's, on its way to the device. */
struct job {
    struct device *device;
    const rill_kernel *kernel;
    void *const *buffers;
    double seconds; /* at most */
};

/* A built program, with its maps' arguments. It lasts until the next is opened. */
struct call {
    struct job job;
    struct entry *first, *second, *third;
    int64_t group; /* work-items; with 1, give each a long run */
    size_t total_size;
    struct outline outline;
};

/* For the largest groups that its kernels allow. */
rill_status call_open(struct call *call, struct job job, const struct recipe *recipe);

/* For groups of one size, which the built kernels may turn out not to allow. */
rill_status call_open_for(struct call *call, struct job job, const struct recipe *recipe,
                          size_t group, bool *is_allowed);

/* The buffer that the map loads from and that is also the result, or 0. */
size_t overwritten_by(struct job job, const rill_map *map);

/* The template's own arguments: its buffers, of which any may be NULL, and then its Indexes. If
 * the recipe has `n_sizes`, those are one struct, which SIZES() gives. */
struct own {
    void *const *buffers;
    size_t n_buffers;
    const int64_t *numbers;
    size_t n_numbers;
};
#define LISTED(type, ...) (type const[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define BUFFERS(...) LISTED(void *, __VA_ARGS__)
#define NUMBERS(...) LISTED(int64_t, __VA_ARGS__)
#define SIZES(sizes) (const int64_t *)(sizes), 0

rill_status call_enqueue(const struct call *call, const struct entry *entry, int64_t groups,
                         struct own own);

static inline rill_status scratch_borrow(struct job job, size_t bytes, void **buffer)
{
    *buffer = NULL;
    return bytes ? job.device->host->borrow(job.device->handle, bytes, buffer) : RILL_OK;
}

static inline void scratch_return(struct job job, size_t bytes, void *buffer)
{
    if (buffer)
        job.device->host->give_back(job.device->handle, buffer, bytes);
}

/* The least power of two that reaches `value`, up to `most`, which is one too. */
static inline int64_t power_reaching(int64_t value, int64_t most)
{
    int64_t power = 1;
    while (power < value && power < most)
        power *= 2;
    return power;
}

static inline size_t group_size_of(const struct device *device)
{
    return device->is_serial ? 1 : device->group_size;
}

/* maps.c */
rill_status launch_map(struct job job);

/* folds.c */
rill_status launch_reduction(struct job job, enum form form);
rill_status launch_variance(struct job job, enum form form);
rill_status launch_nonfinite_sum(struct job job);
rill_status launch_scan(struct job job, enum form form);
rill_status launch_rows(struct job job, enum form form);

/* sort.c: into `out`. */
rill_status launch_sort(struct job job, void *out);

/* indexing.c */
rill_status launch_gather(struct job job);
rill_status launch_scatter(struct job job);

/* faults.c: a ticket, and the buffer to report to, for indices along an axis or lengths of a cache.
 * It lasts until the next finish(), so borrow nothing between this and the launch. */
struct range {
    int64_t size;
    bool is_cache;
};
rill_status faults_expect(struct device *device, struct range range, unsigned *ticket,
                          void **buffer);

#endif
