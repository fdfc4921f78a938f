/* The bytes of a file that is being read: on disk, or in memory. A source serves any thread. */
#ifndef FORMATS_COMMON_SOURCE_H
#define FORMATS_COMMON_SOURCE_H

#include <rill/tensor.h>

struct source {
    int descriptor; /* -1 if it is in memory */
    char *memory;
    uint64_t size;
    bool may_map;
};

/* What cannot seek, such as a pipe, is read whole, up to `most` bytes. Close it even on failure. */
rill_status source_open(struct source *source, const char *path, size_t most);
rill_status source_copy(struct source *source, const void *bytes, size_t size);
void source_close(struct source *source);

/* Bytes that are read in order. `what` names them, for when they end too soon. */
struct stream {
    rill_status (*read)(struct stream *stream, void *out, size_t bytes, const char *what);
    void *origin;
    uint64_t at, end;
};

struct stream source_stream(const struct source *source, uint64_t offset);

/* Whether that many are left. */
rill_status stream_check(const struct stream *stream, uint64_t bytes, const char *what);
rill_status stream_read(struct stream *stream, void *out, size_t bytes, const char *what);

/* The same into new memory, with a NUL after it. Undo with free(). NULL on failure. */
char *stream_take(struct stream *stream, uint64_t bytes, const char *what);

/* A tensor whose row-major `bytes` are at `offset`; mapped, if that is safe and worth it. */
rill_tensor *source_tensor(rill_scope *s, const struct source *source, uint64_t offset,
                           rill_dtype dtype, rill_shape shape, size_t bytes);

#endif
