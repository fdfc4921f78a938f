#include "base/source.h"

#include "base/alloc.h"
#include "base/status.h"
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files' bytes are used as they are");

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

rill_status source_check_unchanged(const struct source *source)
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

rill_status source_read(const struct source *source, uint64_t offset, void *out, size_t bytes)
{
    if (source->descriptor < 0) {
        memcpy(out, source->memory + offset, bytes);
        return RILL_OK;
    }
    for (size_t done = 0; done < bytes;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(source->descriptor, (char *)out + done, bytes - done, (off_t)(offset + done)));
        if (got <= 0)
            return got ? fail_io("read") : fail_changed();
        done += (size_t)got;
    }
    return RILL_OK;
}

/* ---- Files of other kinds ---- */

const char *source_mistaken_for(const char *head, size_t length)
{
    static const char pickle[] = "a Python pickle, which Rill never runs";
    static const char page[] = "a web page, not the file that it offers";
    static const char *const kinds[][2] = {
        {"\x80\2", pickle},
        {"\x80\3", pickle},
        {"\x80\4", pickle},
        {"\x80\5", pickle},
        {"\x1f\x8b\x08", "compressed with gzip; unpack it first"},
        {"\x89HDF", "an HDF5 file, which Rill does not read"},
        {"GGUF", "a GGUF file, which Rill does not read"},
        {"version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
        {"<!DOCTYPE", page},
        {"<!doctype", page},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (length >= strlen(*kinds[i]) && !memcmp(head, *kinds[i], strlen(*kinds[i])))
            return kinds[i][1];
    return NULL;
}
