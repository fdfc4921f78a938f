#include "formats/common/stream.h"

#include "base/alloc.h"
#include "base/dtype.h"
#include "base/status.h"
#include "base/util.h"

#include <inttypes.h>
#include <rill/task.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

/* A smaller tensor is copied in less time than its pages take to fault in. */
#define MAPPED_LEAST (256 * KIB)

/* A worker's share of a read: a huge page, which is cleared and filled while it is in the cache. */
#define PIECE (2 * MIB)

/* ---- Reading ---- */

struct reading {
    const struct stream *stream;
    char *out;
    size_t bytes;
    _Atomic uint32_t crc;
};

/* A CRC is linear. The whole's is the XOR of its pieces', each shifted past the bytes after it. */
static rill_status read_piece(size_t begin, size_t end, void *arg)
{
    struct reading *it = arg;
    const struct stream *stream = it->stream;
    rill_status status =
        source_read(stream->origin, stream->at + begin, it->out + begin, end - begin);
    if (!status && stream->crc) {
        uLong crc = crc32_z(begin ? 0 : *stream->crc, (const Bytef *)it->out + begin, end - begin);
        it->crc ^=
            (uint32_t)(end < it->bytes ? crc32_combine(crc, 0, (z_off_t)(it->bytes - end)) : crc);
    }
    return status;
}

static rill_status read_source(struct stream *stream, void *out, size_t bytes, const char *what)
{
    (void)what;
    struct reading reading = {stream, out, bytes};
    rill_status status =
        stream->rt && bytes > PIECE
            ? rill_parallel_for_named(stream->rt, "read a file", bytes, PIECE, read_piece, &reading)
            : read_piece(0, bytes, &reading);
    if (stream->crc)
        *stream->crc = reading.crc;
    return status ? status : source_check_unchanged(stream->origin);
}

struct stream source_stream(const struct source *source, uint64_t offset)
{
    return (struct stream){read_source, (void *)source, offset, source->size};
}

rill_status stream_check(const struct stream *stream, uint64_t bytes, const char *what)
{
    uint64_t left = stream->end - MIN(stream->at, stream->end);
    return bytes <= left
               ? RILL_OK
               : rill_fail(RILL_ERR_FORMAT,
                           "it is truncated: %s takes %" PRIu64 " bytes, and %" PRIu64 " are left",
                           what, bytes, left);
}

rill_status stream_read(struct stream *stream, void *out, size_t bytes, const char *what)
{
    rill_status status = stream_check(stream, bytes, what);
    if (!status && bytes && !(status = stream->read(stream, out, bytes, what)))
        stream->at += bytes;
    return status;
}

char *stream_take(struct stream *stream, uint64_t bytes, const char *what)
{
    char *taken = stream_check(stream, bytes, what) ? NULL : alloc_zeroed(bytes + 1, 1, what);
    if (!taken || !stream_read(stream, taken, bytes, what))
        return taken;
    free(taken);
    return NULL;
}

/* ---- Tensors ---- */

struct mapping {
    char *start;
    size_t bytes;
};

static void unmap(void *context)
{
    struct mapping *mapping = context;
    munmap(mapping->start, mapping->bytes);
    free(mapping);
}

/* NULL if it is to be copied instead. */
static struct mapping *map(const struct source *source, uint64_t offset, size_t bytes)
{
    if (!source->may_map || bytes < MAPPED_LEAST || source_check_unchanged(source))
        return NULL;
    size_t before = offset % (size_t)sysconf(_SC_PAGESIZE);
    struct mapping *mapping = malloc(sizeof *mapping);
    char *start = !mapping ? MAP_FAILED
                           : mmap(NULL, before + bytes, PROT_READ, MAP_PRIVATE, source->descriptor,
                                  (off_t)(offset - before));
    if (start == MAP_FAILED) {
        free(mapping);
        return NULL;
    }
    *mapping = (struct mapping){start, before + bytes};
    return mapping;
}

static rill_status fill(void *values, size_t bytes, void *stream)
{
    return stream_read(stream, values, bytes, "the data");
}

rill_tensor *source_tensor(rill_scope *s, const struct source *source, uint64_t offset,
                           rill_dtype dtype, rill_shape shape, size_t bytes)
{
    struct stream stream = source_stream(source, offset);
    stream.rt = rill_device_runtime(rill_scope_device(s));
    struct mapping *mapping =
        offset % dtypes[dtype_real(dtype)].size ? NULL : map(source, offset, bytes);
    return mapping ? rill_adopt(s, dtype, shape, mapping->start + mapping->bytes - bytes, bytes,
                                unmap, mapping)
                   : rill_from_callback(s, dtype, shape, fill, &stream);
}
