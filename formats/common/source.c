#include "formats/common/source.h"

#include "base/alloc.h"
#include "base/dtype.h"
#include "base/status.h"
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <rill/task.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files' bytes are used as they are");

/* A smaller tensor is copied in less time than its pages take to fault in. */
#define MAPPED_LEAST (256 * KIB)

/* A worker's share of a read: a huge page, which is cleared and filled while it is in the cache. */
#define PIECE (2 * MIB)

/* ---- Opening ---- */

/* On any other, such as NFS or FUSE, a passing fault would reach a mapping's reader as SIGBUS. */
static bool is_local(int descriptor)
{
    enum { ZFS_MAGIC = 0x2fc12fc1 };
    static const uint32_t kinds[] = {
        EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
        OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,     SQUASHFS_MAGIC,    ZFS_MAGIC};
    struct statfs system;
    bool known = !fstatfs(descriptor, &system);
    for (size_t i = 0; known && i < COUNT_OF(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

static rill_status read_whole(struct source *source, size_t most)
{
    for (size_t capacity = 0;;) {
        if (array_reserve(&source->memory, &capacity, source->size + 64 * KIB, 1, "a file"))
            return RILL_ERR_MEMORY;
        ssize_t got =
            TEMP_FAILURE_RETRY(read(source->descriptor, source->memory + source->size, 64 * KIB));
        if (got <= 0)
            return got ? fail_io("read") : RILL_OK;
        if ((source->size += (size_t)got) > most)
            return rill_fail(RILL_ERR_LIMIT, "the stream is longer than max_bytes, %zu", most);
    }
}

rill_status source_open(struct source *source, const char *path, size_t most, bool map)
{
    struct stat facts;
    *source = (struct source){open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)};
    if (source->descriptor < 0 || fstat(source->descriptor, &facts))
        return fail_io("open");
    if (S_ISREG(facts.st_mode)) {
        source->size = (uint64_t)facts.st_size;
        source->modified = facts.st_mtim;
        source->may_map = map && is_local(source->descriptor);
        return RILL_OK;
    }
    rill_status status = read_whole(source, most);
    close(source->descriptor);
    source->descriptor = -1;
    return status;
}

rill_status source_copy(struct source *source, const void *bytes, size_t size)
{
    *source = (struct source){-1, alloc_aligned(MAX(size, 1), "a file"), size};
    if (source->memory && size)
        memcpy(source->memory, bytes, size);
    return source->memory ? RILL_OK : RILL_ERR_MEMORY;
}

void source_close(struct source *source)
{
    if (source->descriptor >= 0)
        close(source->descriptor);
    free(source->memory);
}

/* ---- Reading ---- */

static rill_status fail_changed(void)
{
    return rill_fail(RILL_ERR_IO, "it was changed after it was opened");
}

/* A write sets the time before it changes any byte, so a check after a read vouches for that. */
static rill_status check_unchanged(const struct source *source)
{
    struct stat facts;
    if (source->descriptor < 0)
        return RILL_OK;
    if (fstat(source->descriptor, &facts))
        return fail_io("read");
    return (uint64_t)facts.st_size == source->size &&
                   facts.st_mtim.tv_sec == source->modified.tv_sec &&
                   facts.st_mtim.tv_nsec == source->modified.tv_nsec
               ? RILL_OK
               : fail_changed();
}

static rill_status read_at(const struct source *source, uint64_t offset, char *out, size_t bytes)
{
    if (source->descriptor < 0) {
        memcpy(out, source->memory + offset, bytes);
        return RILL_OK;
    }
    for (size_t done = 0; done < bytes;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(source->descriptor, out + done, bytes - done, (off_t)(offset + done)));
        if (got <= 0)
            return got ? fail_io("read") : fail_changed();
        done += (size_t)got;
    }
    return RILL_OK;
}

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
    rill_status status = read_at(stream->origin, stream->at + begin, it->out + begin, end - begin);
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
    rill_status status = stream->rt && bytes > PIECE
                             ? rill_parallel_for(stream->rt, bytes, PIECE, read_piece, &reading)
                             : read_piece(0, bytes, &reading);
    if (stream->crc)
        *stream->crc = reading.crc;
    return status ? status : check_unchanged(stream->origin);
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
    if (!source->may_map || bytes < MAPPED_LEAST || check_unchanged(source))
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
