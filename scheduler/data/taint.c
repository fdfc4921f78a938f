#include "scheduler/data/taint.h"

void taint_spread(const rill_call *call)
{
    const struct access *begin = call->access, *end = begin + call->n_access;
    uint64_t read = 0;
    for (const struct access *access = begin; access < end; access++)
        if (access->mode & RILL_READ)
            read = MAX(read, data_taint(access->data));
    for (const struct access *access = begin; access < end; access++) {
        rill_data *data = access->data;
        uint64_t before = LOAD_RELAXED(&data->line.taint), after = data_taint(data);
        /* Ops keep track of tensors' data themselves. A child writes earlier than tasks that have
         * been submitted already, so it must not wipe what those have left. */
        bool writes = access->mode & RILL_WRITE && !data->shared && !(call->flags & CALL_LOOKS);
        bool replaces = access->mode == RILL_WRITE && access->line == &data->line &&
                        !(call->flags & CALL_TENTATIVE);
        if (writes)
            after = replaces ? read : MAX(after, read);
        if (after != before)
            atomic_compare_exchange_strong(&data->line.taint, &before, after);
    }
}
