/* Rewriting a state file of version 1.
 *
 * That has a record for each run of items that ended alike, and no names, fingerprints or causes.
 * The files of the items that are done are taken to be as they were, and are checked from now on.
 */
#include "batch/journal.h"

#include <errno.h>
#include <zlib.h>

struct old_record {
    uint64_t first, count;
    uint64_t position; /* that the last one's read left */
    uint64_t output_end;
    uint32_t output_checksum; /* of all up to there, with the header */
    int32_t status;
    uint32_t unused[5];
    uint32_t checksum;
};
_Static_assert(sizeof(struct old_record) == BLOCK_SIZE, "the format is fixed");

/* A record covered a second at most. */
#define MOST_IN_A_RECORD (UINT64_C(1) << 26)

static rill_status add(struct appender *to, struct record record, const struct details *details)
{
    rill_status status = appender_add(to, record, details, NULL);
    return status ? status : appender_spill(to);
}

static const char *name_of(const rill_batch *batch, uint64_t index)
{
    return batch->names ? batch->names[index] : NULL;
}

/* Where one item's output ends is not known, so the run stays whole, after its fingerprints. */
static rill_status add_done(struct appender *to, struct record run, const rill_batch *batch,
                            struct fingerprints *seen)
{
    rill_status status = RILL_OK;
    for (uint64_t i = run.first; !status && batch->names && i < run.first + run.count; i++) {
        struct details details = {.name = name_of(batch, i)};
        if (!details.name)
            continue;
        details.file = fingerprint_begin(details.name, seen);
        fingerprint_complete(&details.file, details.name, seen);
        status = add(to, (struct record){i, .output_offset = run.output_offset}, &details);
    }
    return status ? status : add(to, run, &(struct details){0});
}

/* The first item gets the placeholders of them all, and its retry replaces those. */
static rill_status add_failed(struct appender *to, struct record run, const rill_batch *batch)
{
    struct record item = run;
    item.count = 1;
    item.stage = STAGES;
    rill_status status = RILL_OK;
    for (; !status && item.first < run.first + run.count; item.first++) {
        item.lacks_position = item.first + 1 < run.first + run.count;
        status = add(to, item, &(struct details){.name = name_of(batch, item.first)});
        item.output_offset += item.output_size;
        item.output_size = item.output_checksum = 0;
    }
    return status;
}

static bool is_possible(const struct old_record *old, uint64_t most_items)
{
    uint64_t end = old->first + old->count;
    return end > old->first && old->count <= MOST_IN_A_RECORD && end <= most_items;
}

/* Up to the first record that the output does not bear out. */
static rill_status convert(struct journal *journal, struct appender *to, int output,
                           const rill_batch *batch)
{
    uint64_t end = batch->header_size;
    uint64_t most_items = batch->count || batch->names ? batch->count : UINT64_MAX;
    uint32_t checksum = journal->heading.header;
    rill_status status = RILL_OK;
    for (uint64_t start = BLOCK_SIZE; !status; start += BLOCK_SIZE) {
        struct old_record old;
        if (!read_at(journal->appender.descriptor, start, &old, sizeof old)) {
            journal->heading.is_in_place = true;
            return errno == ENODATA ? RILL_OK : fail_on(journal->path, "read");
        }
        struct record run = {
            old.first, old.count, {old.position}, end, old.output_end - end, .status = old.status};
        if (old.checksum != checksum_of_block(&old) || old.output_end < end ||
            !checksum_range((struct range){output, end, run.output_size}, &run.output_checksum))
            break;
        checksum = (uint32_t)crc32_combine(checksum, run.output_checksum, (z_off_t)run.output_size);
        if (checksum != old.output_checksum)
            break;
        end = old.output_end;
        status = !is_possible(&old, most_items) ? fail_damaged(journal->path, old.first)
                 : old.status                   ? add_failed(to, run, batch)
                                                : add_done(to, run, batch, &journal->seen);
    }
    return status;
}

rill_status visit_old_failures(int descriptor, const char *path,
                               rill_status (*visit)(const struct record *record, uint64_t start,
                                                    void *context),
                               void *context)
{
    struct old_record old;
    rill_status status = RILL_OK;
    for (uint64_t start = BLOCK_SIZE; !status; start += BLOCK_SIZE) {
        if (!read_at(descriptor, start, &old, sizeof old))
            return errno == ENODATA ? RILL_OK : fail_on(path, "read");
        if (old.checksum != checksum_of_block(&old))
            break;
        if (!is_possible(&old, UINT64_MAX))
            return fail_damaged(path, old.first);
        for (uint64_t i = 0; !status && old.status && i < old.count; i++)
            status = visit(&(struct record){old.first + i, 1, .status = old.status}, 0, context);
    }
    return status;
}

rill_status journal_migrate(struct journal *journal, const struct output *output,
                            const rill_batch *batch)
{
    struct rewrite rewrite;
    struct history history = {0}; /* only to find damage while the old file is still there */
    bool failed = rewrite_begin(&rewrite, journal) ||
                  convert(journal, &rewrite.appender, output->file, batch) ||
                  appender_store(&rewrite.appender) ||
                  history_load(&history, rewrite.draft.descriptor, journal->path);
    history_free(&history);
    return rewrite_end(&rewrite, journal, failed ? last_error()->status : RILL_OK);
}
