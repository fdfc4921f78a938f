#include "batch/history.h"

#include "base/alloc.h"

#include <string.h>

/* ---- Items that are done ---- */

uint32_t checksum_of_name(const char *name)
{
    return name ? checksum_after(0, name, strlen(name)) : 0;
}

static int by_first(const void *a, const void *b)
{
    return ORDER_OF(((const struct stretch *)a)->first, ((const struct stretch *)b)->first);
}

static struct stretch joined(struct stretch before, struct stretch after)
{
    if (after.end - after.first == 1) {
        after.last_start = before.position;
        after.knows_last_start = true;
    }
    after.first = before.first;
    after.n_reads += before.n_reads;
    return after;
}

static rill_status join_stretches(struct history *history, const char *path)
{
    if (!history->n_stretches)
        return RILL_OK;
    struct stretch *all = history->stretches, *last = all;
    qsort(all, history->n_stretches, sizeof *all, by_first);
    for (const struct stretch *next = all + 1; next < all + history->n_stretches; next++) {
        if (next->first < last->end)
            return fail_damaged(path, next->first);
        if (next->first == last->end)
            *last = joined(*last, *next);
        else
            *++last = *next;
    }
    history->n_stretches = (size_t)(last + 1 - all);
    return RILL_OK;
}

/* Joining them when the array is full keeps it in proportion to the gaps, and not to the items. */
static rill_status add_stretch(struct history *history, struct stretch new, const char *path)
{
    if (history->n_stretches == history->stretches_capacity &&
        (join_stretches(history, path) ||
         array_reserve(&history->stretches, &history->stretches_capacity,
                       2 * history->n_stretches + 1, sizeof new, "a batch's state")))
        return last_error()->status;
    history->stretches[history->n_stretches++] = new;
    history->done += new.end - new.first;
    return RILL_OK;
}

static struct stretch stretch_of(const struct entry *entry)
{
    const struct record *record = &entry->record;
    const char *name = entry->details.file.kind >= BY_TIME ? entry->details.name : NULL;
    return (struct stretch){.first = record->first,
                            .end = record->first + record->count,
                            .n_reads = record->is_void ? 0 : record->count,
                            .position = record->position,
                            .last_name = checksum_of_name(name),
                            .knows_last_start =
                                !record->position || (!record->first && record->count == 1)};
}

/* ---- Items that have failed ---- */

static int by_item(const void *a, const void *b)
{
    return ORDER_OF(((const struct attempt *)a)->record.first,
                    ((const struct attempt *)b)->record.first);
}

static int by_item_and_time(const void *a, const void *b)
{
    int order = by_item(a, b);
    return order ? order
                 : ORDER_OF(((const struct attempt *)a)->start, ((const struct attempt *)b)->start);
}

static rill_status keep_latest_attempts(struct history *history, const char *path)
{
    struct attempt *all = history->attempts;
    size_t n = history->n_attempts, kept = 0;
    if (n)
        qsort(all, n, sizeof *all, by_item_and_time);
    for (size_t i = 0; i < n; all[kept++] = all[i++]) {
        const struct record *failure = &all[i].record;
        while (i + 1 < n && all[i + 1].record.first == failure->first)
            if (!all[++i].record.is_retry)
                return fail_damaged(path, failure->first);
        if (failure->is_retry)
            return fail_damaged(path, failure->first);
        history->changes_output |= all[i].record.output_size != failure->output_size ||
                                   all[i].record.output_checksum != failure->output_checksum;
    }
    history->n_attempts = kept;
    return RILL_OK;
}

const struct attempt *history_attempt_at(const struct history *history, uint64_t index)
{
    return history->n_attempts ? bsearch(&(struct attempt){{index}}, history->attempts,
                                         history->n_attempts, sizeof(struct attempt), by_item)
                               : NULL;
}

/* ---- Both ---- */

rill_status history_add(struct history *history, const struct entry *entry, const char *path)
{
    const struct record *record = &entry->record;
    uint64_t end = record->first + record->count;
    bool is_attempt = (record->status || record->is_retry) && !record->is_stop;
    if (end < record->first || (is_attempt && record->count > 1))
        return fail_damaged(path, record->first);
    if (record->is_stop && record->status)
        history->stop = (struct attempt){*record, entry->start};
    else if (record->is_stop || history->stop.record.first - record->first < record->count)
        history->stop = (struct attempt){0};
    if (is_attempt) {
        if (array_reserve(&history->attempts, &history->attempts_capacity, history->n_attempts + 1,
                          sizeof(struct attempt), "a batch's state"))
            return RILL_ERR_MEMORY;
        history->attempts[history->n_attempts++] = (struct attempt){*record, entry->start};
        history->has_retries |= record->is_retry;
    }
    return record->status || !record->count ? RILL_OK
                                            : add_stretch(history, stretch_of(entry), path);
}

rill_status history_sort(struct history *history, const char *path)
{
    rill_status status = join_stretches(history, path);
    return status ? status : keep_latest_attempts(history, path);
}

rill_status history_load(struct history *history, int descriptor, const char *path)
{
    *history = (struct history){0};
    struct entry entry = {.end = BLOCK_SIZE};
    rill_status status;
    while (!(status = entry_read(&entry, descriptor, path, entry.end)) &&
           !(status = history_add(history, &entry, path))) {
    }
    return status == RILL_END ? history_sort(history, path) : status;
}

void history_free(struct history *history)
{
    free(history->stretches);
    free(history->attempts);
}
