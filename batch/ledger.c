#include "batch/ledger.h"

#include "base/alloc.h"
#include "batch/digest.h"

#include <string.h>

uint64_t key_of_place(const char *place)
{
    return digest_after(1, place, strlen(place));
}

uint64_t key_of(const struct details *details)
{
    return details->target_place ? key_of_place(details->target_place)
                                 : digest_after(0, details->name, strlen(details->name));
}

static int by_key(const void *a, const void *b)
{
    return ORDER_OF(((const struct ledger_row *)a)->key, ((const struct ledger_row *)b)->key);
}

static void join_rows(struct ledger *ledger)
{
    if (!ledger->n_rows)
        return;
    struct ledger_row *all = ledger->rows, *last = all;
    qsort(all, ledger->n_rows, sizeof *all, by_key);
    for (const struct ledger_row *next = all + 1; next < all + ledger->n_rows; next++) {
        if (next->key != last->key) {
            *++last = *next;
            continue;
        }
        last->done = MAX(last->done, next->done);
        last->latest = MAX(last->latest, next->latest);
        ledger->has_waste = true;
    }
    ledger->n_rows = (size_t)(last + 1 - all);
}

static rill_status add_entry(struct ledger *ledger, const struct entry *entry, uint64_t basis)
{
    const struct record *record = &entry->record;
    bool is_try = entry->details.name && (record->count == 1 || record->is_stop);
    ledger->has_waste |= !is_try || entry->start != ledger->end;
    ledger->last = entry->start;
    ledger->end = entry->end;
    if (!is_try)
        return RILL_OK;
    if (array_reserve(&ledger->rows, &ledger->capacity, ledger->n_rows + 1, sizeof *ledger->rows,
                      "a batch's state"))
        return RILL_ERR_MEMORY;
    ledger->rows[ledger->n_rows++] = (struct ledger_row){
        key_of(&entry->details), record->status ? 0 : entry->start, entry->start};
    ledger->has_this_basis |= !record->status && record->basis == basis;
    ledger->has_another_basis |= !record->status && record->basis != basis;
    ledger->has_placed |= !record->is_retry;
    return RILL_OK;
}

rill_status ledger_load(struct ledger *ledger, int descriptor, const char *path, uint64_t basis)
{
    *ledger = (struct ledger){descriptor, path, .end = BLOCK_SIZE};
    struct stat facts;
    if (fstat(descriptor, &facts))
        return fail_on(path, "read");
    struct entry entry;
    for (uint64_t start = BLOCK_SIZE, size = (uint64_t)facts.st_size; start < size;) {
        rill_status status = entry_read(&entry, descriptor, path, start);
        if (status == RILL_END) { /* the next sound one starts at some later block */
            start += BLOCK_SIZE;
            continue;
        }
        if (!status && entry.end > size)
            break;
        if (status || (status = add_entry(ledger, &entry, basis)))
            return status;
        start = entry.end;
    }
    join_rows(ledger);
    return RILL_OK;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->rows);
    *ledger = (struct ledger){0};
}

struct ledger_row *ledger_find(const struct ledger *ledger, uint64_t key)
{
    return ledger->n_rows ? bsearch(&(struct ledger_row){key}, ledger->rows, ledger->n_rows,
                                    sizeof *ledger->rows, by_key)
                          : NULL;
}

rill_status ledger_read(const struct ledger *ledger, uint64_t start, struct entry *entry)
{
    return entry_read_again(entry, ledger->descriptor, ledger->path, start);
}
