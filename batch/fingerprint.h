/* Fingerprints of the files that items name, to tell later whether they have changed.
 *
 * One is begun before its item is read, which costs a stat(), and completed with the digest of the
 * content afterwards, beside other items' work. If the file changes in between, the fingerprint
 * keeps the earlier time, and so no longer matches.
 */
#ifndef BATCH_FINGERPRINT_H
#define BATCH_FINGERPRINT_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum fingerprint_kind {
    NOTHING_THERE = 0,
    NO_REGULAR_FILE = 1, /* a folder, a pipe or a device, which is never opened */
    BY_TIME = 2,         /* and size: it is too large to read, or could not be read */
    BY_CONTENT = 3
};

/* This is its layout in a state file too. */
struct fingerprint {
    uint32_t kind;
    uint32_t is_recent; /* the file's times are too coarse to show another change so soon */
    uint64_t size;
    uint64_t modified; /* in nanoseconds */
    uint64_t stamp;    /* of its inode, size and times; while that holds, it need not be read */
    uint64_t digest;
};

/* Digests by stamp, so that a file which many items name is read once. Serves any thread. */
struct digests {
    pthread_mutex_t lock;
    struct known_digest {
        uint64_t stamp, digest;
    } known[512];
};

struct fingerprint fingerprint_begin(const char *path);
void fingerprint_complete(struct fingerprint *fingerprint, const char *path,
                          struct digests *digests);

/* How the file differs now, such as "has changed"; NULL if it does not. */
const char *fingerprint_difference(const struct fingerprint *old, const char *path,
                                   struct digests *digests);

#endif
