/* The bytes of a file that is being read: on disk, or in memory. A source never changes and has no
 * position, so it serves any thread, and a forked child. */
#ifndef FORMATS_COMMON_SOURCE_H
#define FORMATS_COMMON_SOURCE_H

#include <rill/tensor.h>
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

/* Bytes that are read in order. `what` names them, for when they end too soon. */
struct stream {
    rill_status (*read)(struct stream *stream, void *out, size_t bytes, const char *what);
    void *origin;
    uint64_t at, end;
    rill_runtime *rt; /* if it is set, its workers share a large read */
    uint32_t *crc;    /* if it is set, a source's stream adds what it reads to this CRC-32 */
};

struct stream source_stream(const struct source *source, uint64_t offset);

/* Whether that many are left. */
rill_status stream_check(const struct stream *stream, uint64_t bytes, const char *what);
rill_status stream_read(struct stream *stream, void *out, size_t bytes, const char *what);

/* The same into new memory, with a NUL after it. Undo with free(). NULL on failure. */
char *stream_take(struct stream *stream, uint64_t bytes, const char *what);

/* A tensor whose row-major `bytes` are at `offset`; mapped, if that is allowed and worth it. */
rill_tensor *source_tensor(rill_scope *s, const struct source *source, uint64_t offset,
                           rill_dtype dtype, rill_shape shape, size_t bytes);

#endif
