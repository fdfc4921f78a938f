/* A batch's state file: a heading, and then records of runs of items that are finished. Each is 64
 * little-endian bytes that end in their CRC-32, and so never spans two pages or sectors.
 *
 * A record is stored only after the output that it covers, and has that output's checksum. A
 * resume believes records up to the first that the output does not bear out, so nothing needs to
 * be synced. The last record grows in place, for a second at most. It serves one thread at a time.
 */
#ifndef BATCH_JOURNAL_H
#define BATCH_JOURNAL_H

#include "batch/output.h"

struct record {
    uint64_t first, count;
    uint64_t position; /* that the last one's read left */
    uint64_t output_end;
    uint32_t output_checksum;
    uint32_t status; /* of them all */
    uint32_t unused[5];
    uint32_t checksum;
};

/* Items that earlier runs have finished. */
struct stretch {
    uint64_t first, end, position;
};

struct history {
    struct stretch *stretches; /* in order, and none touching the next */
    size_t count, capacity;
    uint64_t done, failed, first_failed;
    rill_status first_status;
};

struct journal {
    const char *path; /* NULL if there is none */
    int descriptor;
    uint64_t settled;       /* records before the pending ones */
    struct record *pending; /* the first may be in the file already, but shorter */
    size_t n_pending, capacity;
    int64_t last_begun_at;
    struct history history;
};

/* Lock the file and check that it is this batch's. Close it even on failure. */
rill_status journal_open(struct journal *journal, const rill_batch *batch);
void journal_close(struct journal *journal);

/* Fill in the history, and bring the output's end to where that leaves it. */
rill_status journal_replay(struct journal *journal, struct output *output);

rill_status journal_add(struct journal *journal, const rill_batch_item *item, rill_status status,
                        struct mark end, int64_t now);

/* Once the output has been flushed. */
rill_status journal_store(struct journal *journal);

#endif
