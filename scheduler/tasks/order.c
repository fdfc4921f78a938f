#include "scheduler/tasks/order.h"

#include "base/status.h"
#include "scheduler/data/partition.h"
#include "scheduler/data/taint.h"

/* See data/taint.h. */
static void taint_spread(const rill_call *call)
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
        bool writes = access->mode & RILL_WRITE && !data->shared && !(call->options & CALL_LOOKS);
        bool replaces = access->mode == RILL_WRITE && access->line == &data->line &&
                        !(call->options & CALL_TENTATIVE);
        if (writes)
            after = replaces ? read : MAX(after, read);
        if (after != before)
            atomic_compare_exchange_strong(&data->line.taint, &before, after);
    }
}

/* Refuse the call if it names a datum that cannot be used, and switch the lines over if it is a
 * split or a join. */
static rill_status partition_admit(rill_call *call)
{
    static const char *const closed[] = {[LINE_SPLIT] = "is split; join it first",
                                         [LINE_JOINED] = "is a block that has been joined",
                                         [LINE_HALO] =
                                             "can only be named by rill_submit() or a graph"};
    struct partition *partition = call->options & CALL_SEES_TO_MARKS ? call->arg : NULL;
    struct line *whole = partition ? call_access(call, partition->access->data)->line : NULL;
    bool joins = call->options & CALL_JOIN;
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        bool ours = joins && whole && a->line == whole && a->line->partition == partition;
        if (closed[a->line->state] && !ours)
            return rill_fail(RILL_ERR_INVALID, "%s %s", DATA_TEXT(a->data), closed[a->line->state]);
    }
    if (!whole || partition_only_reads(partition))
        return RILL_OK;
    for (size_t i = 0; joins && i < call->n_access; i++)
        call->access[i].line->state = LINE_JOINED;
    whole->state = joins ? LINE_OPEN : LINE_SPLIT;
    whole->partition = joins ? NULL : partition_retain(partition);
    if (joins)
        atomic_fetch_sub(&partition->refs, 1); /* the call still has its own */
    return RILL_OK;
}

COLD rill_status lines_meet_unusual(rill_call *call)
{
    rill_status status = partition_admit(call);
    if (!status)
        taint_spread(call);
    for (size_t i = 0; !status && i < call->n_access; i++) {
        struct line *line = call->access[i].line;
        if (line->refusal && !(call->options & CALL_LOOKS) && call->access[i].mode & RILL_READ)
            call_skip(call, line->refusal);
        if (call->access[i].mode & RILL_WRITE && !(call->options & CALL_LOOKS))
            data_note_change(call->access[i].data);
        if ((call->access[i].mode == RILL_WRITE && !(call->options & CALL_TENTATIVE)) ||
            call->options & CALL_SEES_TO_MARKS) {
            failure_release(line->refusal);
            line->refusal = NULL;
        }
    }
    return status;
}
