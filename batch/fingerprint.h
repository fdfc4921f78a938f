/* Fingerprints of the files that items name, to tell later whether they have changed. A folder
 * counts as one file, made of the names and the files in it.
 *
 * One is begun before its item is read, which costs a stat() for each file, and completed with the
 * digest of the content afterwards, beside other items' work. If the file changes in between, the
 * fingerprint keeps the earlier time, and so no longer matches.
 */
#ifndef BATCH_FINGERPRINT_H
#define BATCH_FINGERPRINT_H

#include "batch/folder.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum fingerprint_kind {
    NOTHING_THERE = 0,
    NO_REGULAR_FILE = 1, /* a pipe or a device, which is never opened */
    BY_TIME = 2,         /* and size: it is too large to read, or could not be read */
    BY_CONTENT = 3
};

/* This is its layout in a state file too. */
struct fingerprint {
    uint32_t kind;
    uint16_t is_recent; /* the file's times are too coarse to show another change so soon */
    uint16_t is_folder;
    uint64_t size;
    uint64_t modified; /* in nanoseconds; for a folder, a digest of its names, sizes and times */
    uint64_t stamp;    /* of its inode, size and times; while that holds, it need not be read */
    uint64_t digest;
};

/* What a run has seen, so that a file or a folder which many items name is read once. Serves any
 * thread. */
struct fingerprints {
    pthread_mutex_t lock;
    struct own_files own;
    bool is_exact; /* files of any size are read, and each time that they are asked for */
    void *folders; /* a tree, by path */
    struct known_digest {
        uint64_t stamp, digest;
        bool is_sound;
    } known[512];
};

void fingerprints_free(struct fingerprints *seen);

/* A folder is given as it was when the run first looked at it. */
struct fingerprint fingerprint_begin(const char *path, struct fingerprints *seen);
void fingerprint_complete(struct fingerprint *fingerprint, const char *path,
                          struct fingerprints *seen);

/* Begin again, after an item that may have changed the file. A folder gets only one such look. */
struct fingerprint fingerprint_renew(const char *path, struct fingerprints *seen);

/* How the file differs now, such as "has changed"; NULL if it does not. */
const char *fingerprint_difference(const struct fingerprint *old, const char *path,
                                   struct fingerprints *seen);

/* ---- For an incremental batch, which redoes an item if in doubt. `seen` is exact. ---- */

/* Before an item's first read. A file that could change with no sign in its times is read now too.
 */
struct fingerprint fingerprint_before(const char *path, struct fingerprints *seen);

/* Complete it once the item has been computed, and check it once that has been written. If the file
 * has changed meanwhile, the fingerprint will never hold. */
void fingerprint_after(struct fingerprint *fingerprint, const char *path,
                       struct fingerprints *seen);
void fingerprint_check(struct fingerprint *fingerprint, const char *path,
                       struct fingerprints *seen);

/* Whether the content is surely the same. If that had to be read, the fingerprint is brought up to
 * date. */
bool fingerprint_holds(struct fingerprint *fingerprint, const char *path,
                       struct fingerprints *seen);

#endif
