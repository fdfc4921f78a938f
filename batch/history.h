/* What a state file's entries add up to: which items are done, and which have been tried in vain.
 */
#ifndef BATCH_HISTORY_H
#define BATCH_HISTORY_H

#include "batch/state.h"

/* Items that are done. */
struct stretch {
    uint64_t first, end, position;
};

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
