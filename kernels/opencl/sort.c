/* The passes of templates/sort.cl and templates/radix.cl, between two scratch buffers. */
#include "kernels/opencl/call.h"

enum { LEAST_TILE = 16, MERGED = 8, SERIAL_MERGED = 1024 }; /* the last two, by one work-item */

static rill_status merge(const struct call *call, void *out, void *const scratch[2], int64_t run)
{
    const rill_kernel *k = call->job.kernel;
    rill_status status = RILL_OK;
    for (size_t from = 0; !status && run < k->extent; run *= 2, from = !from) {
        int64_t length = clamped(2 * run, 1, call->group == 1 ? SERIAL_MERGED : MERGED);
        status = call_enqueue(call, call->second,
                              pieces(k->outer * pieces(k->extent, length), call->group),
                              (struct own){BUFFERS(out, scratch[!from], scratch[from]),
                                           NUMBERS(k->outer, k->extent, run, length)});
    }
    return status;
}

static rill_status radix_passes(const struct call *call, void *out, void *const scratch[4],
                                int64_t tiles)
{
    enum { DIGITS = 256 };
    const rill_kernel *k = call->job.kernel;
    const struct entry *kernels[] = {call->first, call->second, call->third};
    size_t passes = type_size(k->before->steps[k->before->n_steps - 1].dtype);
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < 3 * passes; i++) {
        size_t pass = i / 3;
        status = call_enqueue(
            call, kernels[i % 3], k->outer * (i % 3 == 1 ? DIGITS : tiles),
            (struct own){
                BUFFERS(out, scratch[pass % 2], scratch[(pass + 1) % 2], scratch[2], scratch[3]),
                NUMBERS(k->extent, 8 * (int64_t)pass, k->kind == RILL_KERNEL_SORT_DOWN)});
    }
    return status;
}

static rill_status radix_sort(struct job job, void *out)
{
    enum { DIGITS = 256, SERIAL_TILE = 1 << 15 };
    const rill_kernel *k = job.kernel;
    size_t size = type_size(k->before->steps[k->before->n_steps - 1].dtype);
    double reach = (double)k->outer * (double)(k->extent + SERIAL_TILE);
    /* A tile's entries take 16 KiB of local memory. */
    int64_t each = job.device->is_serial                           ? SERIAL_TILE
                   : size == 8 || source_is_wide(k->before, reach) ? 4
                                                                   : 8;
    struct call call;
    rill_status status =
        call_open(&call, job,
                  &(struct recipe){FORM_RADIX_SORT, k->dtype, k->before, .width = k->extent,
                                   .reach = reach, DEFINES({"EACH", each})});
    if (status)
        return status;
    int64_t tiles = pieces(k->extent, call.group * each);
    size_t entries = (size_t)(k->outer * k->extent) * call.total_size;
    size_t totals =
        (size_t)k->outer * DIGITS * (call.outline.wide ? sizeof(cl_long) : sizeof(cl_int));
    const size_t bytes[] = {size > 1 ? entries : 0, size > 2 ? entries : 0, totals * (size_t)tiles,
                            totals};
    void *scratch[COUNT_OF(bytes)] = {NULL};
    for (size_t i = 0; !status && i < COUNT_OF(bytes); i++)
        status = scratch_borrow(job, bytes[i], &scratch[i]);
    if (!status)
        status = radix_passes(&call, out, scratch, tiles);
    for (size_t i = 0; i < COUNT_OF(bytes); i++)
        scratch_return(job, bytes[i], scratch[i]);
    return status;
}

/* Shorter rows take fewer passes to merge, and a small group's counts would outweigh its tile. */
rill_status launch_sort(struct job job, void *out)
{
    enum { RADIX_LEAST = 4096, RADIX_GROUP = 64 };
    const rill_kernel *k = job.kernel;
    if (k->extent >= RADIX_LEAST && job.device->group_size >= RADIX_GROUP)
        return radix_sort(job, out);
    struct call call;
    rill_status status =
        call_open(&call, job, &(struct recipe){FORM_SORT, k->dtype, k->before, .width = k->extent});
    if (status)
        return status;
    int64_t tile = call.group < LEAST_TILE ? LEAST_TILE : call.group;
    int64_t run = power_reaching(k->extent, tile);
    size_t bytes = (size_t)(k->outer * k->extent) * call.total_size;
    void *scratch[2] = {NULL, NULL};
    for (int i = 0; !status && i < 2 && run << i < k->extent; i++)
        status = scratch_borrow(job, bytes, &scratch[i]);
    if (!status)
        status = call_enqueue(
            &call, call.first, pieces(k->outer * pieces(k->extent, run), tile / run),
            (struct own){BUFFERS(out, scratch[0]),
                         NUMBERS(k->outer, k->extent, run, k->kind == RILL_KERNEL_SORT_DOWN)});
    if (!status)
        status = merge(&call, out, scratch, run);
    for (int i = 0; i < 2; i++)
        scratch_return(job, bytes, scratch[i]);
    return status;
}
