/* The passes of templates/sort.cl, between two scratch buffers. */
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

rill_status launch_sort(struct job job, void *out)
{
    const rill_kernel *k = job.kernel;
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
