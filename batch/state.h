/* The format of a batch's state file, version 2.
 *
 * It is little-endian, and made of blocks of 64 bytes, so that none spans two pages or sectors. The
 * first block is the heading. Entries follow, each with up to three parts, padded to whole blocks:
 *
 *   the record    which items, how they ended, and where their output is
 *   the details   if there is a name or a cause: the named file's fingerprint, the name, the cause;
 *                 and if there is a target, its fingerprint, the file's place and its own
 *   the output    only of a retry
 *
 * The entries are in the order of the output. The exception is a retry: the new result of an item
 * that an earlier entry has as failed. Its output waits here until merge.c puts it in that place.
 *
 * An entry is stored only after the output that it covers, and has that output's checksum. A resume
 * believes entries up to the first that the output does not bear out, so nothing needs to be
 * synced. All checksums are CRC-32.
 *
 * An incremental batch has the same entries, but each stands alone; see ledger.h.
 */
#ifndef BATCH_STATE_H
#define BATCH_STATE_H

#include "base/status.h"
#include "base/util.h"
#include "batch/files.h"
#include "batch/fingerprint.h"

#include <limits.h>

#define STATE_MAGIC "rill batch state"
enum { STATE_VERSION = 2, BLOCK_SIZE = 64 };

enum stage { READ = 0, COMPUTE = 1, WRITE = 2, STAGES };

/* Version 1 has the same heading, with zeros from `shared` to `unused`. */
struct heading {
    char magic[sizeof STATE_MAGIC - 1];
    uint32_t version;
    uint32_t settings, names, inputs, header; /* their checksums */
    uint16_t is_unordered, has_output;
    uint64_t count;
    uint64_t shared;     /* their fingerprint */
    uint8_t is_in_place; /* the entries are of the output itself, and not of its draft */
    uint8_t is_incremental;
    uint8_t is_migrated; /* from version 1, so it does not say where each item's output is */
    uint8_t unused;
    uint32_t checksum; /* of all before it */
};

struct record {
    /* A failure or a retry is of one item. A count of 0 stands for none: such an entry only holds a
     * fingerprint or, as a retry, withdraws a failure that lies past the input's end. */
    uint64_t first, count;
    union {
        uint64_t position; /* that the last one's read left */
        uint64_t basis;    /* in an incremental batch: see ledger.h */
    };
    uint64_t output_offset, output_size; /* the offset is 0 in a retry */
    uint32_t output_checksum, details_checksum;
    uint16_t name_size, cause_size; /* with the NUL; 0 if there is none */
    int32_t status;
    uint8_t stage; /* that failed; STAGES if that is not known */
    uint8_t is_retry : 1, lacks_position : 1;
    uint8_t is_void : 1; /* its read had failed in place, and the item turned out not to exist */
    /* The failure that made `max_failures`, which is kept only to be listed. Its count is 0. */
    uint8_t is_stop : 1;
    uint16_t target_size; /* of that part of the details */
    uint32_t checksum;    /* of all before it */
};

struct details {
    struct fingerprint file;
    const char *name, *cause; /* either may be NULL */
    struct fingerprint target;
    const char *file_place, *target_place; /* as in places.h; NULL if there is no target */
};

/* The checksum that a heading or a record ends in. */
uint32_t checksum_of_block(const void *block);

/* "PATH is damaged at item N". */
rill_status fail_damaged(const char *path, uint64_t item);

/* ---- Reading ---- */

/* Refuses a file of another kind, and a later version unless `any_version`. The version is 0 if the
 * file ends within the heading. The checksum is left to the caller. */
rill_status heading_read(struct heading *heading, int descriptor, const char *path,
                         bool any_version);

/* RILL_ERR_FORMAT if its checksum is wrong. */
rill_status heading_check_sum(const struct heading *heading, const char *path);

#define MOST_OF_TARGET (sizeof(struct fingerprint) + 2 * (size_t)PATH_MAX)
#define MOST_DETAILS \
    ROUND_UP(sizeof(struct fingerprint) + PATH_MAX + MESSAGE_SIZE + MOST_OF_TARGET, BLOCK_SIZE)

struct entry {
    struct record record;
    struct details details;    /* its texts lie in `bytes` */
    uint64_t start, end;       /* in the state file */
    struct range retry_output; /* of a retry */
    char bytes[MOST_DETAILS];
};

/* Where its bytes are, given the output's descriptor. */
static inline struct range entry_output(const struct entry *entry, int output)
{
    const struct record *record = &entry->record;
    return record->is_retry ? entry->retry_output
                            : (struct range){output, record->output_offset, record->output_size};
}

/* RILL_END if no whole and sound entry starts there. */
rill_status entry_read(struct entry *entry, int descriptor, const char *path, uint64_t start);

/* For one that has been read before, so that RILL_END becomes a failure. */
rill_status entry_read_again(struct entry *entry, int descriptor, const char *path, uint64_t start);

/* ---- Writing ---- */

/* Entries on their way to a state file. The last one is kept after it is stored, so it can grow. */
struct appender {
    int descriptor;
    const char *path;
    uint64_t offset; /* of the buffer, in the file */
    char *buffer;    /* to be freed */
    size_t last, used, capacity;
};

/* Fills in the record's checksums and the sizes of its texts, which are cut if they are too long.
 * `output` is only for a retry. */
rill_status appender_add(struct appender *appender, struct record record,
                         const struct details *details, const void *output);

/* Add a copy of an entry, with a retry's output, and spill. */
rill_status appender_copy(struct appender *appender, const struct entry *entry);

/* The last record, if it is of items that succeeded with just these details; otherwise NULL. */
struct record *appender_last_like(const struct appender *appender, const struct details *details);

rill_status appender_store(struct appender *appender);

/* Store the entries if they have come to take much memory. */
rill_status appender_spill(struct appender *appender);

#endif
