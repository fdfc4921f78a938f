/* A batch's state file in use: locked, checked against the batch, and added to as items finish.
 * state.h has the format. It serves one thread at a time, apart from `seen` and `history`. */
#ifndef BATCH_JOURNAL_H
#define BATCH_JOURNAL_H

#include "batch/history.h"
#include "batch/output.h"

struct journal {
    const char *path; /* NULL if there is none */
    struct heading heading;
    struct heading found; /* at the start; its version is 0 if there is nothing to resume from */
    struct appender appender;
    int64_t last_begun_at;
    bool has_retries;       /* of this run or an earlier one, which are yet to be merged */
    uint64_t inputs_digest; /* of the files among the `inputs`; 0 if there are none */
    struct fingerprints seen;
    struct history history; /* of earlier runs; it does not change during this one */
};

/* Lock the file and read its heading. Close it even on failure. */
rill_status journal_open(struct journal *journal, const rill_batch *batch);
void journal_close(struct journal *journal);

/* Refuse the file unless it is of this very batch. */
rill_status journal_check(struct journal *journal, const rill_batch *batch);

/* Fill in the history, check the files of the items that are done, and make the journal and the
 * output ready for the next item. A refusal loses nothing from either. */
rill_status journal_resume(struct journal *journal, struct output *output, const rill_batch *batch);

/* Note one item, whose output is `bytes`. The last record grows, for a second at most, while
 * items succeed in a row. */
rill_status journal_add(struct journal *journal, struct record record,
                        const struct details *details, const char *bytes, int64_t now);

/* Record that the output itself, or else its draft, now has the results. */
rill_status journal_set_in_place(struct journal *journal, bool is_in_place);

/* A new state file, which takes the journal's place in one step. */
struct rewrite {
    struct draft draft;
    struct appender appender;
};

/* End it even on failure. With a `status` of failure, that only cleans up and returns it. */
rill_status rewrite_begin(struct rewrite *rewrite, const struct journal *journal);
rill_status rewrite_end(struct rewrite *rewrite, struct journal *journal, rill_status status);

/* ---- merge.c ---- */

/* Put each retry in the place of its item's failure, in the output and in the journal. The output
 * itself then has the results, even if they were in a draft. Nothing may be added afterwards. */
rill_status journal_merge(struct journal *journal, struct output *output, const rill_batch *batch);

/* ---- migrate.c ---- */

/* Rewrite a file of version 1. */
rill_status journal_migrate(struct journal *journal, const struct output *output,
                            const rill_batch *batch);

/* Visit the failures in one. It has only their indices and statuses, and `start` is 0. */
rill_status visit_old_failures(int descriptor, const char *path,
                               rill_status (*visit)(const struct record *record, uint64_t start,
                                                    void *context),
                               void *context);

#endif
