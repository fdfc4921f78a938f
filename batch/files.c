#include "batch/files.h"

#include "base/status.h"
#include "base/util.h"

#include <errno.h>
#include <stdio_ext.h>
#include <unistd.h>
#include <zlib.h>

#define PIECE (32 * KIB)

rill_status with_path(const char *path, rill_status status)
{
    return status ? rill_fail(status, "%s: %s", path, rill_last_error()) : RILL_OK;
}

rill_status fail_on(const char *path, const char *action)
{
    return with_path(path, fail_io(action));
}

bool is_same_file(const char *path, const struct stat *file)
{
    struct stat other;
    return path && !stat(path, &other) && other.st_dev == file->st_dev &&
           other.st_ino == file->st_ino;
}

bool write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool write_at(int descriptor, uint64_t offset, const void *bytes, size_t size)
{
    return lseek(descriptor, (off_t)offset, SEEK_SET) >= 0 && write_all(descriptor, bytes, size);
}

bool read_at(int descriptor, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        errno = ENODATA;
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done)));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

bool copy_range(struct range from, int to)
{
    char piece[PIECE];
    for (uint64_t done = 0, size; done < from.size; done += size) {
        size = MIN(sizeof piece, from.size - done);
        if (!read_at(from.descriptor, from.offset + done, piece, size) ||
            !write_all(to, piece, size))
            return false;
    }
    return true;
}

rill_status copier_flush(struct copier *copier)
{
    struct range pending = copier->pending;
    copier->pending = (struct range){0};
    return copier->descriptor < 0 || copy_range(pending, copier->descriptor)
               ? RILL_OK
               : fail_on(copier->path, "write");
}

rill_status copier_add(struct copier *copier, struct range range)
{
    struct range *pending = &copier->pending;
    copier->size += range.size;
    if (range.descriptor == pending->descriptor &&
        range.offset == pending->offset + pending->size) {
        pending->size += range.size;
        return RILL_OK;
    }
    rill_status status = copier_flush(copier);
    *pending = range;
    return status;
}

uint32_t checksum_after(uint32_t checksum, const void *bytes, size_t size)
{
    return size ? (uint32_t)crc32_z(checksum, bytes, size) : checksum;
}

bool checksum_range(struct range range, uint32_t *checksum)
{
    char piece[PIECE];
    for (uint64_t done = 0, size; done < range.size; done += size) {
        size = MIN(sizeof piece, range.size - done);
        if (!read_at(range.descriptor, range.offset + done, piece, size))
            return false;
        *checksum = checksum_after(*checksum, piece, size);
    }
    return true;
}

bool has_checksum(struct range range, uint32_t checksum)
{
    uint32_t found = 0;
    return checksum_range(range, &found) && found == checksum;
}

/* glibc's list of open streams. These are part of its ABI, though no header declares them. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
void _IO_list_lock(void);
void _IO_list_unlock(void);
FILE *_IO_iter_begin(void);
FILE *_IO_iter_end(void);
FILE *_IO_iter_next(FILE *place);
FILE *_IO_iter_file(FILE *place);
/* NOLINTEND(bugprone-reserved-identifier) */

/* fflush(NULL) would lock every stream, and so hang for as long as any thread waits for input. */
rill_status flush_printed(void)
{
    rill_status status = RILL_OK;
    _IO_list_lock();
    for (FILE *at = _IO_iter_begin(); !status && at != _IO_iter_end(); at = _IO_iter_next(at)) {
        FILE *stream = _IO_iter_file(at);
        if (__fwriting(stream) && __fpending(stream) && fileno(stream) >= 0 && fflush(stream))
            status = fail_on(stream == stdout ? "stdout" : "a stream that was printed to", "write");
    }
    _IO_list_unlock();
    return status;
}
