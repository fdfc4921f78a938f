#include "batch/files.h"

#include "base/status.h"
#include "base/util.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

rill_status fail_on(const char *path, const char *action)
{
    rill_status status = fail_io(action);
    return rill_fail(status, "%s: %s", path, rill_last_error());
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

bool checksum_file(int descriptor, uint64_t start, uint64_t end, uint32_t *checksum)
{
    Bytef piece[32 * KIB];
    while (start < end) {
        errno = ENODATA;
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor, piece, MIN(sizeof piece, end - start), (off_t)start));
        if (got <= 0)
            return false;
        *checksum = (uint32_t)crc32_z(*checksum, piece, (size_t)got);
        start += (uint64_t)got;
    }
    return true;
}
