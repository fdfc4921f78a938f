/* Inputs that have all gone at once are more often an unmounted disk or a mistake than a wish. Such
 * a run is refused whole. If it did its new items, the next would take the others to be removed. */
#include "base/alloc.h"
#include "base/escape.h"
#include "batch/digest.h"
#include "batch/rerun.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct survey {
    const struct rerun *rerun;
    const struct ledger *ledger;
    bool is_over;
};

/* A row that has a result. The files of one group stand or fall together. */
struct member {
    uint64_t group;
    const struct ledger_row *row;
};

static const char *file_of(const struct survey *s, const struct entry *entry, char path[PATH_MAX])
{
    const char *place = entry->details.file_place;
    return place && path_of_place(s->rerun->home, place, path) ? path : entry->details.name;
}

/* A target outlasts its item's place in the list. A batch that has gained or lost `targets` has
 * other keys, so its list shows nothing. */
static bool is_left(const struct survey *s, const struct ledger_row *row, const struct entry *entry)
{
    const rill_batch *batch = s->rerun->batch;
    bool has_target = entry->details.file_place != NULL;
    bool has_other_keys = batch->count && has_target != (batch->targets != NULL);
    char path[PATH_MAX];
    return (row->is_listed || (has_target && !batch->output) || has_other_keys) &&
           (entry->details.file.kind == NOTHING_THERE || !access(file_of(s, entry, path), R_OK));
}

static bool would_lose(const struct survey *s, const struct ledger_row *row,
                       const struct entry *entry)
{
    const struct record *record = &entry->record;
    const rill_batch *batch = s->rerun->batch;
    char path[PATH_MAX];
    if (s->is_over && row->is_listed && row->latest == row->done)
        return false;
    if ((record->output_size || !entry->details.file_place) &&
        has_checksum(entry_output(entry, s->rerun->output->file), record->output_checksum))
        return true;
    return entry->details.file_place && target_is_orphan(s->rerun, entry, row->is_listed, path) &&
           (batch->none_left || !batch->may_remove || batch->may_remove(path, batch->context));
}

static rill_status check_group(const struct survey *s, const struct member *members, size_t n)
{
    const rill_batch *batch = s->rerun->batch;
    struct entry entry;
    for (size_t i = 0; i < n; i++) {
        rill_status status = ledger_read(s->ledger, members[i].row->done, &entry);
        if (status || is_left(s, members[i].row, &entry))
            return status;
    }
    uint64_t n_lost = 0, first = UINT64_MAX;
    for (size_t i = 0; i < n; i++) {
        if (ledger_read(s->ledger, members[i].row->done, &entry))
            return last_error()->status;
        if (would_lose(s, members[i].row, &entry))
            n_lost++, first = MIN(first, entry.start);
    }
    rill_status status = n_lost ? ledger_read(s->ledger, first, &entry) : RILL_OK;
    if (status || !n_lost)
        return status;
    char path[PATH_MAX];
    if (batch->none_left) {
        rill_fail(RILL_ERR_INVALID, "`none_left` has refused the run");
        status = batch->none_left(file_of(s, &entry, path), n_lost, batch->context);
        return status ? rill_fail(status, "%s", rill_last_error()) : RILL_OK;
    }
    rill_fail(RILL_ERR_INVALID,
              "none of the earlier inputs is left, such as %.300s, so their %" PRIu64
              " %s kept; `restart` starts afresh",
              entry.details.name, n_lost, n_lost > 1 ? "results are" : "result is");
    return escape_last_error();
}

static rill_status find_group(const struct survey *s, struct member *member)
{
    struct entry entry;
    if (!s->rerun->batch->none_left)
        return RILL_OK;
    if (ledger_read(s->ledger, member->row->done, &entry))
        return last_error()->status;
    const char *file = entry.details.file_place ? entry.details.file_place : entry.details.name;
    member->group = digest_after(0, file, (size_t)(last_part(file) - file));
    return RILL_OK;
}

static int by_group(const void *a, const void *b)
{
    return ORDER_OF(((const struct member *)a)->group, ((const struct member *)b)->group);
}

/* The state may have been lost, or be of a version that does not name the items. */
static rill_status check_unknown_output(const struct rerun *rerun, const struct ledger *ledger)
{
    const struct output *output = rerun->output;
    struct stat facts;
    if (rerun->batch->count || !output->path || ledger->has_placed || fstat(output->file, &facts) ||
        (uint64_t)facts.st_size <= rerun->batch->header_size)
        return RILL_OK;
    return rill_fail(RILL_ERR_INVALID,
                     "there are no inputs, so the results in %s are kept; `restart` starts afresh",
                     output->path);
}

rill_status rerun_check_absence(const struct rerun *rerun, const struct ledger *ledger,
                                bool is_over)
{
    if (rerun->batch->restart)
        return RILL_OK;
    const struct survey s = {rerun, ledger, is_over};
    struct member *all = alloc_zeroed(ledger->n_rows + 1, sizeof *all, "a batch's state");
    if (!all)
        return RILL_ERR_MEMORY;
    rill_status status = RILL_OK;
    size_t n = 0;
    for (size_t i = 0; !status && i < ledger->n_rows; i++)
        if (ledger->rows[i].done) {
            all[n].row = &ledger->rows[i];
            status = find_group(&s, &all[n++]);
        }
    if (rerun->batch->none_left)
        qsort(all, n, sizeof *all, by_group);
    for (size_t first = 0, end = 0; !status && first < n; first = end) {
        while (end < n && all[end].group == all[first].group)
            end++;
        status = check_group(&s, all + first, end - first);
    }
    free(all);
    return status ? status : check_unknown_output(rerun, ledger);
}
