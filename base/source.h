/* The bytes of a file that is being read: on disk, or in memory. A source never changes and has no
 * position, so it serves any thread, and a forked child. */
#ifndef BASE_SOURCE_H
#define BASE_SOURCE_H

#include <rill/status.h>
#include <time.h>

struct source {
    int descriptor; /* -1 if it is in memory */
    char *memory;
    uint64_t size;
    struct timespec modified;
    bool may_map;
};

/* What cannot seek, such as a pipe, is read whole, up to `most` bytes. Close it even on failure. */
rill_status source_open(struct source *source, const char *path, size_t most, bool map);
rill_status source_copy(struct source *source, const void *bytes, size_t size);
void source_close(struct source *source);

/* The caller has checked that they lie within it. */
rill_status source_read(const struct source *source, uint64_t offset, void *out, size_t bytes);

/* A write sets the time before it changes any byte, so a check after a read vouches for that. */
rill_status source_check_unchanged(const struct source *source);

/* What a file that starts with these bytes is, if it is one that is often mistaken for a file of
 * tensors; otherwise NULL. */
const char *source_mistaken_for(const char *head, size_t length);

#endif
