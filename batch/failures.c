#include "batch/failures.h"

#include "base/alloc.h"
#include "base/escape.h"
#include "batch/journal.h"
#include "batch/ledger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

const char *const stage_names[STAGES] = {"read", "compute", "write"};

rill_batch_failure failure_describe(uint64_t index, const char *name, enum stage stage,
                                    rill_status status, const char *cause,
                                    char message[MESSAGE_SIZE])
{
    const char *stage_name = stage < STAGES ? stage_names[stage] : "an unknown stage";
    rill_fail(status, "item %" PRIu64 "%s%.300s%s failed in %s: %s", index, name ? " (" : "",
              name ? name : "", name ? ")" : "", stage_name, cause);
    escape_last_error();
    memcpy(message, last_error()->message, MESSAGE_SIZE);
    return (rill_batch_failure){stage_name, cause, message, status, index, name};
}

/* ---- Listing those in a state file ---- */

struct listing {
    int descriptor;
    const char *path;
    struct kept_failure {
        uint64_t index, start; /* the start is 0 in version 1, which has only the status */
        rill_status status;
    } * all;
    size_t n, capacity;
};

static rill_status note(const struct record *record, uint64_t start, void *listing)
{
    struct listing *l = listing;
    if (!record->status)
        return RILL_OK;
    if (array_reserve(&l->all, &l->capacity, l->n + 1, sizeof *l->all, "a batch's failures"))
        return RILL_ERR_MEMORY;
    l->all[l->n++] = (struct kept_failure){record->first, start, (rill_status)record->status};
    return RILL_OK;
}

static rill_status find_in_history(struct listing *l)
{
    struct history history;
    rill_status status = history_load(&history, l->descriptor, l->path);
    for (size_t i = 0; !status && i < history.n_attempts; i++)
        status = note(&history.attempts[i].record, history.attempts[i].start, l);
    status = status ? status : note(&history.stop.record, history.stop.start, l);
    history_free(&history);
    return status;
}

static rill_status find_in_ledger(struct listing *l)
{
    struct ledger ledger;
    struct entry entry;
    rill_status status = ledger_load(&ledger, l->descriptor, l->path, 0);
    for (size_t i = 0; !status && i < ledger.n_rows; i++) {
        const struct ledger_row *row = &ledger.rows[i];
        if (row->latest != row->done && !(status = ledger_read(&ledger, row->latest, &entry)))
            status = note(&entry.record, entry.start, l);
    }
    ledger_free(&ledger);
    return status;
}

static rill_status find_failures(struct listing *l)
{
    struct heading heading;
    rill_status status = heading_read(&heading, l->descriptor, l->path, false);
    if (status || !heading.version || (status = heading_check_sum(&heading, l->path)))
        return status;
    return heading.version == 1     ? visit_old_failures(l->descriptor, l->path, note, l)
           : heading.is_incremental ? find_in_ledger(l)
                                    : find_in_history(l);
}

static int by_index_and_start(const void *a, const void *b)
{
    const struct kept_failure *x = a, *y = b;
    return x->index == y->index ? ORDER_OF(x->start, y->start) : ORDER_OF(x->index, y->index);
}

static rill_status tell(const struct listing *l, const struct kept_failure *kept,
                        rill_batch_failure_fn *each, void *context)
{
    struct entry entry;
    entry.record.stage = STAGES;
    entry.details = (struct details){0};
    if (kept->start && entry_read_again(&entry, l->descriptor, l->path, kept->start))
        return last_error()->status;
    char message[MESSAGE_SIZE];
    rill_batch_failure failure = failure_describe(
        kept->index, entry.details.name, entry.record.stage, kept->status,
        entry.details.cause ? entry.details.cause : status_text(kept->status), message);
    each(&failure, context);
    return RILL_OK;
}

rill_status rill_batch_failures(const char *state, rill_batch_failure_fn *each, void *context)
{
    if (!state || !each)
        return rill_fail(RILL_ERR_INVALID, "%s: `state` or `each` is NULL", __func__);
    struct listing l = {open(state, O_RDONLY | O_NONBLOCK | O_CLOEXEC), state};
    if (l.descriptor < 0)
        return fail_on(state, "read");
    rill_status status = find_failures(&l);
    if (l.n)
        qsort(l.all, l.n, sizeof *l.all, by_index_and_start);
    for (size_t i = 0; !status && i < l.n; i++)
        status = tell(&l, &l.all[i], each, context);
    free(l.all);
    close(l.descriptor);
    return status;
}
