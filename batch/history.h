/* What a state file's entries add up to: which items are done, and which have been tried in vain.
 */
#ifndef BATCH_HISTORY_H
#define BATCH_HISTORY_H

#include "batch/state.h"

/* Items that are done. */
struct stretch {
    uint64_t first, end;
    uint64_t n_reads;  /* that their input takes; a void item takes none */
    uint64_t position; /* that the last one's read left */

    /* The last one can be recognised if `read` named a file for it, and its start is known. */
    uint64_t last_start;
    uint32_t last_name; /* its checksum; 0 if it named no file */
    bool knows_last_start;
};

/* 0 for NULL. */
uint32_t checksum_of_name(const char *name);

/* The latest try at an item that has failed. It is a retry, or else the failure itself. */
struct attempt {
    struct record record;
    uint64_t start; /* of its entry */
};

struct history {
    struct stretch *stretches; /* in order, and none touching the next */
    size_t n_stretches, stretches_capacity;
    struct attempt *attempts; /* in order of their items */
    size_t n_attempts, attempts_capacity;
    struct attempt stop; /* zeros, unless its item has not been recorded since */
    uint64_t done;
    bool has_retries;
    bool changes_output; /* a retry's output differs from what is in its place */
};

/* Begin with zeros, add the entries in order, and then sort. `path` is for messages. */
rill_status history_add(struct history *history, const struct entry *entry, const char *path);
rill_status history_sort(struct history *history, const char *path);

/* All of that, believing the whole file. Free the history even on failure. */
rill_status history_load(struct history *history, int descriptor, const char *path);
void history_free(struct history *history);

/* NULL if the item has never failed. */
const struct attempt *history_attempt_at(const struct history *history, uint64_t index);

#endif
