/* Reading a source in order, and into tensors. */
#ifndef FORMATS_COMMON_STREAM_H
#define FORMATS_COMMON_STREAM_H

#include "base/source.h"

#include <rill/tensor.h>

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
