/* What an incremental batch's state file says of each item.
 *
 * Items are known by a key, and not by their indices: their target's place, or else their name. An
 * entry is of one item, and is checked by itself against the file, the target and the output. So
 * damage costs only the items that it touches, and an entry that is out of date does no harm.
 *
 * Its `basis` is a digest of the settings, inputs and shared tensors that it was made with. That is
 * 0 in one that only shows that Rill has made a result. An entry that is marked as a retry has its
 * output with it. One with a count of 0 announces a change to a target (targets.c).
 */
#ifndef BATCH_LEDGER_H
#define BATCH_LEDGER_H

#include "batch/state.h"

struct ledger_row {
    uint64_t key;
    uint64_t done, latest; /* where its last success starts, and its last try; 0 if there is none */
    bool is_listed;        /* among this run's items, once that is marked */
};

struct ledger {
    int descriptor;
    const char *path;
    struct ledger_row *rows; /* in order of their keys */
    size_t n_rows, capacity;
    uint64_t last, end; /* of the last sound entry; `last` is 0 if there is none */
    bool has_waste;     /* it has more than one entry for each row */
    bool has_this_basis, has_another_basis; /* among its successes */
    bool has_placed;                        /* an entry's bytes are in the output */
};

uint64_t key_of(const struct details *details);
uint64_t key_of_place(const char *place);

/* Free it even on failure. */
rill_status ledger_load(struct ledger *ledger, int descriptor, const char *path, uint64_t basis);
void ledger_free(struct ledger *ledger);

/* NULL if there is none. */
struct ledger_row *ledger_find(const struct ledger *ledger, uint64_t key);

rill_status ledger_read(const struct ledger *ledger, uint64_t start, struct entry *entry);

#endif
