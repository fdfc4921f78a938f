/* Dividing up reductions, scans and row normalisations. How depends on the shape and the device
 * alone, so the result does not depend on what was fused. */
#include "kernels/opencl/call.h"

enum {
    /* Elements in one chain of additions. The most bounds a sum's error; the least keeps the
     * passes few. */
    SHORTEST_RUN = 16,
    LONGEST_RUN = 128,
    ROW_RUN = 8, /* of a normalised row, for a work-item, while the group has more items to give */
    /* These are the templates'. */
    SERIAL_WAYS = 32,
    SERIAL_SPAN = 256,
    SCAN_RUN = 8
};

/* One pass over [outer, extent, inner]. See templates/totals.cl. */
struct pass {
    int64_t extent, lanes, chunk_rows, chunks, units, groups;
    size_t bytes; /* of the chunks' totals; 0 if there is one chunk */
};

static struct pass divide(const struct call *call, int64_t extent, bool scans)
{
    const rill_kernel *k = call->job.kernel;
    bool serial = call->group == 1;
    int64_t abreast = power_reaching(k->inner, clamped(call->group, 1, 32)); /* to coalesce */
    struct pass p = {extent, power_reaching(pieces(extent, 8), call->group / abreast)};
    int64_t run = clamped(k->outer * extent * k->inner / (call->group * ENOUGH_GROUPS),
                          SHORTEST_RUN, LONGEST_RUN);
    if (serial)
        run = LONGEST_RUN * (scans ? SCAN_RUN : k->inner == 1 ? SERIAL_WAYS : 1);
    p.chunk_rows = clamped(p.lanes * (run - run % SCAN_RUN), 1, extent);
    p.chunks = pieces(extent, p.chunk_rows);
    p.units = k->outer * p.chunks * pieces(k->inner, serial && !scans ? SERIAL_SPAN : 1);
    p.groups = pieces(p.units, call->group / p.lanes);
    p.bytes = p.chunks > 1 ? (size_t)(k->outer * p.chunks * k->inner) * call->total_size : 0;
    return p;
}

static rill_status open_fold(struct call *call, struct job job, enum form form)
{
    const rill_kernel *k = job.kernel;
    double correction = form == FORM_VARIANCE || form == FORM_DEVIATION ? k->epsilon : 0;
    struct recipe recipe = {form,
                            k->dtype,
                            k->before,
                            .width = k->inner > 1 ? k->inner : k->extent,
                            .across = k->inner > 1,
                            .parameter = (double)k->extent - correction};
    return call_open(call, job, &recipe);
}

/* Of the map, or else of the totals in `level`. */
static rill_status reduce(const struct call *call, void *level, int64_t extent, void *centres)
{
    struct job job = call->job;
    struct pass p = divide(call, extent, false);
    void *above;
    rill_status status = scratch_borrow(job, p.bytes, &above);
    if (status)
        return status;
    status = call_enqueue(call, call->first, p.groups,
                          (struct own){BUFFERS(job.buffers[0], level, above, centres),
                                       NUMBERS(level != NULL, p.units, extent, job.kernel->inner,
                                               p.lanes, p.chunk_rows, p.chunks)});
    if (!status && above)
        status = reduce(call, above, p.chunks, centres);
    scratch_return(job, p.bytes, above);
    return status;
}

static rill_status reduce_all(struct job job, enum form form, void *centres)
{
    struct call call;
    rill_status status = open_fold(&call, job, form);
    return status ? status : reduce(&call, NULL, job.kernel->extent, centres);
}

rill_status launch_reduction(struct job job, enum form form)
{
    return reduce_all(job, form, NULL);
}

rill_status launch_variance(struct job job, enum form form)
{
    const rill_kernel *k = job.kernel;
    size_t bytes = (size_t)(2 * k->outer * k->inner) * type_size(k->dtype);
    void *centres;
    rill_status status = scratch_borrow(job, bytes, &centres);
    if (status)
        return status;
    if (!(status = reduce_all(job, FORM_OFFSETS, centres)))
        status = reduce_all(job, form, centres);
    scratch_return(job, bytes, centres);
    return status;
}

static rill_status scan_pass(const struct call *call, const struct pass *p, void *level,
                             void *above, bool totals_only)
{
    struct job job = call->job;
    return call_enqueue(
        call, call->first, p->groups,
        (struct own){BUFFERS(job.buffers[0], level, above),
                     NUMBERS(level != NULL, totals_only, p->units, p->extent, job.kernel->inner,
                             p->lanes, p->chunk_rows, p->chunks)});
}

static rill_status scan(const struct call *call, void *level, int64_t extent)
{
    struct pass p = divide(call, extent, true);
    void *above;
    rill_status status = scratch_borrow(call->job, p.bytes, &above);
    if (status)
        return status;
    if (above && !(status = scan_pass(call, &p, level, above, true)))
        status = scan(call, above, p.chunks);
    if (!status)
        status = scan_pass(call, &p, level, above, false);
    scratch_return(call->job, p.bytes, above);
    return status;
}

rill_status launch_scan(struct job job, enum form form)
{
    struct call call;
    rill_status status = open_fold(&call, job, form);
    return status ? status : scan(&call, NULL, job.kernel->extent);
}

/* A row is split when it is too long for one group to sum well, or the rows are too few to fill the
 * device. Every chunk then reads all of its row's measures, so the chunks are limited. */
static int64_t chunk_length(const rill_kernel *k, int64_t group)
{
    enum { MOST_CHUNKS = 2048, SERIAL_LENGTH = 16384 };
    int64_t length = group == 1                     ? SERIAL_LENGTH
                     : k->outer < ENOUGH_GROUPS / 4 ? group * SHORTEST_RUN
                                                    : group * LONGEST_RUN;
    return clamped(length, pieces(k->extent, MOST_CHUNKS), k->extent);
}

_Static_assert(2 * ROW_RUN <= SHORTEST_RUN, "a row that is held whole must be one chunk");

/* Like call_open(), but what a work-item holds depends on the size of its group. */
static rill_status open_rows(struct call *call, struct job job, enum form form)
{
    const rill_kernel *k = job.kernel;
    bool is_allowed = false;
    rill_status status = RILL_OK;
    for (int64_t group = (int64_t)group_size_of(job.device); !status && !is_allowed; group /= 2) {
        int64_t held = group == 1 ? 0 : k->extent > group * ROW_RUN ? 2 * ROW_RUN : ROW_RUN;
        struct recipe recipe = {
            form,
            k->dtype,
            k->before,
            k->after,
            .width = k->extent,
            .parameter = k->epsilon,
            DEFINES({"HELD", held}, {"IS_HELD_WHOLE", k->extent <= group * held})};
        status = call_open_for(call, job, &recipe, (size_t)group, &is_allowed);
    }
    return status;
}

rill_status launch_rows(struct job job, enum form form)
{
    const rill_kernel *k = job.kernel;
    struct call call;
    rill_status status = open_rows(&call, job, form);
    if (status)
        return status;
    int64_t length = chunk_length(k, call.group), chunks = pieces(k->extent, length);
    int64_t lanes = power_reaching(pieces(length, ROW_RUN), call.group);
    size_t bytes = chunks > 1 ? (size_t)(3 * k->outer * chunks) * type_size(k->dtype) : 0;
    void *measures;
    if ((status = scratch_borrow(job, bytes, &measures)))
        return status;
    for (int measuring = chunks > 1; !status && measuring >= 0; measuring--)
        status = call_enqueue(
            &call, call.first, pieces(k->outer * chunks, call.group / lanes),
            (struct own){BUFFERS(job.buffers[0], measures),
                         NUMBERS(measuring, k->outer, k->extent, lanes, length, chunks)});
    scratch_return(job, bytes, measures);
    return status;
}

/* Each work-item looks through all of its columns' values, so it has many rows. */
rill_status launch_nonfinite_sum(struct job job)
{
    enum { LEAST_HEIGHT = 32, MOST_BANDS = 16 };
    const rill_kernel *k = job.kernel;
    int64_t rows = 1;
    for (size_t axis = 0; axis < k->target->rank; axis++)
        rows *= k->target->dims[axis];
    rows /= k->outer * k->extent;
    struct recipe recipe = {FORM_NONFINITE_SUM, k->dtype,
                            k->before,          .target = k->target,
                            .width = k->inner,  .reach = (double)(k->outer * rows * k->inner)};
    struct call call;
    rill_status status = call_open(&call, job, &recipe);
    if (status)
        return status;
    bool serial = call.group == 1;
    int64_t height = serial ? rows : clamped(pieces(rows, MOST_BANDS), LEAST_HEIGHT, INT64_MAX);
    int64_t length = serial ? SERIAL_SPAN : 1;
    int64_t items = k->outer * pieces(rows, height) * pieces(k->inner, length);
    return call_enqueue(&call, call.first, pieces(items, call.group),
                        (struct own){BUFFERS(job.buffers[0]),
                                     NUMBERS(k->outer, rows, k->extent, k->inner, height, length)});
}
