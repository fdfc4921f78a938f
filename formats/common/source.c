#include "formats/common/source.h"

#include "base/alloc.h"
#include "base/dtype.h"
#include "base/status.h"
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files' bytes are used as they are");

/* Copying less takes milliseconds, and frees the user from leaving the file alone. */
#define MAPPED_FILE_LEAST (16 * MIB)
#define MAPPED_TENSOR_LEAST (256 * KIB)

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

rill_status source_open(struct source *source, const char *path, size_t most)
{
    struct stat facts;
    *source = (struct source){open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)};
    if (source->descriptor < 0 || fstat(source->descriptor, &facts))
        return fail_io("open");
    if (S_ISREG(facts.st_mode)) {
        source->size = (uint64_t)facts.st_size;
        source->may_map = source->size >= MAPPED_FILE_LEAST && is_local(source->descriptor);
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

static rill_status read_source(struct stream *stream, void *out, size_t bytes, const char *what)
{
    const struct source *source = stream->origin;
    if (source->descriptor < 0) {
        memcpy(out, source->memory + stream->at, bytes);
        return RILL_OK;
    }
    for (size_t done = 0; done < bytes;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(source->descriptor, (char *)out + done, bytes - done,
                                               (off_t)(stream->at + done)));
        if (got <= 0)
            return got ? fail_io("read")
                       : rill_fail(RILL_ERR_IO, "it shrank after it was opened, within %s", what);
        done += (size_t)got;
    }
    return RILL_OK;
}

struct stream source_stream(const struct source *source, uint64_t offset)
{
    return (struct stream){read_source, (void *)source, offset, source->size};
}

rill_status stream_check(const struct stream *stream, uint64_t bytes, const char *what)
{
    uint64_t left = stream->end - stream->at;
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
    struct stat facts;
    if (!source->may_map || bytes < MAPPED_TENSOR_LEAST || fstat(source->descriptor, &facts) ||
        (uint64_t)facts.st_size != source->size)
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
    struct mapping *mapping =
        offset % dtypes[dtype_real(dtype)].size ? NULL : map(source, offset, bytes);
    return mapping ? rill_adopt(s, dtype, shape, mapping->start + mapping->bytes - bytes, bytes,
                                unmap, mapping)
                   : rill_from_callback(s, dtype, shape, fill, &stream);
}
