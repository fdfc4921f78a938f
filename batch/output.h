/* A batch's output file. It serves one thread at a time.
 *
 * An item's bytes wait in memory until its write has succeeded, so that one which fails leaves
 * nothing. They then go to the file itself, unless that has bytes which are not this batch's own.
 * In that case they go to a draft, which takes the file's place when the batch is complete.
 */
#ifndef BATCH_OUTPUT_H
#define BATCH_OUTPUT_H

#include "base/replace.h"
#include "batch/files.h"

#include <rill/batch.h>

struct output {
    const char *path; /* NULL if there is none */
    int file;
    bool is_regular;
    struct draft draft;
    FILE *stream;
    char *buffer;
    size_t accepted, held, used, capacity; /* of the buffer */
    uint64_t end;                          /* of what has been accepted, in the file */
};

static inline bool output_has_draft(const struct output *output)
{
    return output->path && output->draft.descriptor >= 0;
}

/* Where the results are. */
static inline int output_descriptor(const struct output *output)
{
    return output_has_draft(output) ? output->draft.descriptor : output->file;
}

/* Leaves the file's content as it is. Close it even on failure. */
rill_status output_open(struct output *output, const rill_batch *batch);
rill_status output_close(struct output *output);

/* ---- Starting ---- */

/* Go on with the draft that an earlier run has left, if there is one. */
rill_status output_find_draft(struct output *output);

/* Whether the file itself starts with the batch's header. */
bool output_has_header(const struct output *output, const rill_batch *batch);

/* Whether the next `size` bytes after the end have this checksum. If so, the end moves past them.
 */
bool output_extends(struct output *output, uint64_t size, uint32_t checksum);

/* Move to a draft, unless nothing follows the end, or what does is the batch's own to drop. */
rill_status output_protect(struct output *output, const rill_batch *batch, bool owns_the_rest);

/* Drop what follows the end, and begin with the header if that leaves nothing. */
rill_status output_start(struct output *output, const rill_batch *batch);

/* ---- Items ---- */

/* What has been written to the stream since the last item was accepted or rejected. */
rill_status output_of_item(struct output *output, const char **bytes, size_t *size);

/* Accepting follows output_of_item(). So does holding, for a part that has more after it. */
void output_accept(struct output *output);
void output_hold(struct output *output);

/* Drop what has been written since the last part that was held, or else all of the item's bytes. */
void output_reject_part(struct output *output);
void output_reject(struct output *output);

/* Give the system what has been accepted. */
rill_status output_flush(struct output *output);

/* ---- The draft ---- */

rill_status output_commit(struct output *output);
void output_discard_draft(struct output *output);

/* The same, and also for one that an earlier run has left. */
void output_remove_draft(struct output *output);

#endif
