#include "batch/output.h"

#include "base/alloc.h"
#include "base/status.h"
#include "batch/files.h"

#include <fcntl.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
    struct output *output = cookie;
    if (array_reserve(&output->buffer, &output->capacity, output->used + size, 1, "output"))
        return 0;
    memcpy(output->buffer + output->used, bytes, size);
    output->used += size;
    return (ssize_t)size;
}

static bool is_same_file(const char *path, const struct stat *ours)
{
    struct stat theirs;
    return path && !stat(path, &theirs) && theirs.st_dev == ours->st_dev &&
           theirs.st_ino == ours->st_ino;
}

rill_status output_open(struct output *output, const rill_batch *batch)
{
    *output = (struct output){batch->output, -1, .checksums = batch->state != NULL};
    if (!output->path)
        return RILL_OK;
    struct stat facts;
    output->descriptor =
        open(output->path, (batch->state ? O_RDWR : O_WRONLY) | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (output->descriptor < 0 || fstat(output->descriptor, &facts))
        return fail_on(output->path, "create");
    output->is_regular = S_ISREG(facts.st_mode);
    if (batch->state && !output->is_regular)
        return rill_fail(RILL_ERR_INVALID, "%s is no regular file, so it cannot be resumed",
                         output->path);
    bool is_taken = is_same_file(batch->state, &facts);
    for (size_t i = 0; output->is_regular && i < batch->n_inputs; i++)
        is_taken |= is_same_file(batch->inputs[i], &facts);
    if (is_taken)
        return rill_fail(RILL_ERR_INVALID, "the output, %s, is also an input or the state",
                         output->path);
    output->stream = fopencookie(output, "w", (cookie_io_functions_t){.write = append});
    return output->stream ? RILL_OK : fail_memory(BUFSIZ, "output");
}

rill_status output_close(struct output *output)
{
    if (output->stream) {
        output_reject(output);
        fclose(output->stream);
    }
    free(output->buffer);
    if (!output->path || output->descriptor < 0)
        return RILL_OK;
    bool failed = output->is_regular && fsync(output->descriptor);
    return close(output->descriptor) || failed ? fail_on(output->path, "write") : RILL_OK;
}

bool output_reaches(struct output *output, struct mark mark)
{
    uint32_t checksum = output->end.checksum;
    if (mark.offset < output->end.offset ||
        !checksum_file(output->descriptor, output->end.offset, mark.offset, &checksum) ||
        checksum != mark.checksum)
        return false;
    output->end = mark;
    return true;
}

rill_status output_start(struct output *output, const rill_batch *batch)
{
    if (!output->path)
        return RILL_OK;
    off_t end = (off_t)output->end.offset;
    if (output->is_regular &&
        (ftruncate(output->descriptor, end) || lseek(output->descriptor, end, SEEK_SET) < 0))
        return fail_on(output->path, "write");
    if (!end && batch->header_size)
        fwrite(batch->header, 1, batch->header_size, output->stream);
    return output_accept(output);
}

rill_status output_accept(struct output *output)
{
    if (!output->path)
        return RILL_OK;
    if (fflush(output->stream) || ferror(output->stream))
        return fail_memory(output->used, "output");
    size_t size = output->used - output->accepted;
    if (output->checksums && size)
        output->end.checksum = (uint32_t)crc32_z(output->end.checksum,
                                                 (Bytef *)output->buffer + output->accepted, size);
    output->end.offset += size;
    output->accepted = output->used;
    return RILL_OK;
}

void output_reject(struct output *output)
{
    if (!output->path)
        return;
    __fpurge(output->stream);
    clearerr(output->stream);
    output->used = output->accepted;
}

rill_status output_flush(struct output *output)
{
    size_t size = output->accepted;
    output->accepted = output->used = 0;
    return write_all(output->descriptor, output->buffer, size) ? RILL_OK
                                                               : fail_on(output->path, "write");
}
