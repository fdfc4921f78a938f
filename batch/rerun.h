/* A run of an incremental batch: which items it has to do, and what becomes of earlier results.
 *
 * While it goes on, it only adds to the state file. New results wait there, unless they can be
 * appended to the output. Once every item has been tried, assemble.c makes the output and the state
 * file anew from the old results and the new.
 *
 * After rerun_open(), `needs` serves any thread, and all else belongs to the writer.
 */
#ifndef BATCH_RERUN_H
#define BATCH_RERUN_H

#include "batch/journal.h"
#include "batch/ledger.h"
#include "batch/places.h"

enum need { NEEDS_DOING = 0, NEEDS_RETRYING, NEEDS_NOTHING };

struct rerun {
    const rill_batch *batch;
    struct journal *journal;
    struct output *output;
    uint64_t basis;

    uint8_t *needs;      /* an `enum need` for each item */
    uint64_t *keys;      /* of each item */
    uint64_t *file_keys; /* with targets: of the places of the items' files, sorted */
    uint64_t n_done;
    bool appends;      /* the output has the first items and nothing else, and the rest are to do */
    bool is_assembled; /* there is nothing to do, or to tidy */

    char home[PATH_MAX];
    struct place_finder file_place, target_place;
    char draft[PATH_MAX]; /* of the target that is being written; empty if none is */
};

/* ---- rerun.c ---- */

/* The journal and the output are open. A cancel of the group leaves the rest to do. Free it
 * even on failure. */
rill_status rerun_open(struct rerun **made, struct journal *journal, struct output *output,
                       const rill_batch *batch, const rill_group *group);
void rerun_free(struct rerun *rerun);

/* Fill in the item's name and places, which last until the next call. */
rill_status rerun_identify(struct rerun *rerun, uint64_t index, struct details *details);

/* Whether any item's file has this place. */
bool rerun_reads(const struct rerun *rerun, const char *place);

/* Note one try at the item `record.first`, whose output is `bytes`. */
rill_status rerun_record(struct rerun *rerun, struct record record, struct details details,
                         const char *bytes);

/* Set `is_listed` in the rows of this run's items. False if one has no row. */
bool rerun_mark_listed(const struct rerun *rerun, const struct ledger *ledger);

/* ---- absence.c ---- */

/* Refuse a run that would lose the results of inputs of which none is left. The ledger is marked.
 * `is_over` says that it has this run's tries too. */
rill_status rerun_check_absence(const struct rerun *rerun, const struct ledger *ledger,
                                bool is_over);

/* ---- adopt.c ---- */

uint64_t basis_of(const struct heading *heading);

/* Take over what earlier runs have left, however they ended, and whether or not they were
 * incremental. The journal is then ready for more entries. Free the ledger even on failure. */
rill_status rerun_adopt(struct rerun *rerun, struct ledger *ledger);

/* ---- targets.c ---- */

/* Name the draft for the item's `write` to make. Then publish it, which gives the target's
 * fingerprint, or else discard it. */
rill_status target_begin(struct rerun *rerun, uint64_t index);
rill_status target_publish(struct rerun *rerun, uint64_t index, struct fingerprint file,
                           struct fingerprint *target);
void target_discard(struct rerun *rerun);

/* Clear up after a run that was killed while it wrote a target. That may add an entry. */
rill_status target_recover(struct rerun *rerun, const struct ledger *ledger, bool *has_added);

/* Whether the target is Rill's own, and its file has gone, or is listed and cannot be read. `file`
 * gets that file's path. */
bool target_is_orphan(const struct rerun *rerun, const struct entry *entry, bool is_listed,
                      char file[PATH_MAX]);

/* These are for a row that this run has no result for, and take an entry from it if that is of no
 * more use. What is known of a target lasts as long as its file does, since a later run may list
 * that again. The second removes a target that is out of date, if it is Rill's own. */
rill_status prune_failure(const struct rerun *rerun, const struct ledger *ledger,
                          struct ledger_row *row);
rill_status prune_success(const struct rerun *rerun, const struct ledger *ledger,
                          struct ledger_row *row);

/* ---- assemble.c ---- */

/* Once every item has been tried and stored. `keeps_old` is set if older results stay instead. */
rill_status rerun_assemble(struct rerun *rerun, bool has_failures, bool *keeps_old);

/* Copy an entry without its output, so that it only shows that Rill has made a result. */
rill_status copy_as_claim(struct appender *to, struct entry *entry);

#endif
