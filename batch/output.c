#include "batch/output.h"

#include "base/alloc.h"
#include "base/status.h"
#include "base/util.h"

#include <fcntl.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
    struct output *output = cookie;
    if (array_reserve(&output->buffer, &output->capacity, output->used + size, 1, "output"))
        return 0;
    memcpy(output->buffer + output->used, bytes, size);
    output->used += size;
    return (ssize_t)size;
}

static bool is_among(const struct stat *file, char *const paths[], uint64_t count)
{
    for (uint64_t i = 0; paths && i < count; i++)
        if (is_same_file(paths[i], file))
            return true;
    return false;
}

rill_status output_open(struct output *output, const rill_batch *batch)
{
    *output = (struct output){batch->output, -1, .draft.descriptor = -1};
    if (!output->path)
        return RILL_OK;
    struct stat facts;
    output->file =
        open(output->path, (batch->state ? O_RDWR : O_WRONLY) | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (output->file < 0 || fstat(output->file, &facts))
        return fail_on(output->path, "create");
    output->is_regular = S_ISREG(facts.st_mode);
    if (batch->state && !(output->is_regular && facts.st_nlink))
        return rill_fail(RILL_ERR_INVALID,
                         "%s is no regular file with a name, so it cannot be resumed",
                         output->path);
    if (output->is_regular &&
        (is_same_file(batch->state, &facts) || is_among(&facts, batch->inputs, batch->n_inputs) ||
         is_among(&facts, batch->names, batch->count) ||
         is_among(&facts, batch->targets, batch->count)))
        return rill_fail(RILL_ERR_INVALID,
                         "the output, %s, is also an input, a target or the state", output->path);
    output->stream = fopencookie(output, "w", (cookie_io_functions_t){.write = append});
    return output->stream ? RILL_OK : fail_memory(BUFSIZ, "output");
}

static rill_status close_files(struct output *output)
{
    bool lasts = output_has_draft(output) ? output->draft.is_kept : output->is_regular;
    bool failed = lasts && fsync(output_descriptor(output));
    rill_status status = close(output->file) || failed ? fail_on(output->path, "write") : RILL_OK;
    draft_close(&output->draft);
    return status;
}

rill_status output_close(struct output *output)
{
    if (output->stream) {
        output_reject(output);
        fclose(output->stream);
    }
    free(output->buffer);
    rill_status status = output->path && output->file >= 0 ? close_files(output) : RILL_OK;
    *output = (struct output){0};
    return status;
}

/* ---- Starting ---- */

/* False if there is no such draft. */
static bool name_kept_draft(const struct output *output, char name[PATH_MAX + sizeof DRAFT_SUFFIX])
{
    if (!realpath(output->path, name))
        return false;
    memcpy(name + strlen(name), DRAFT_SUFFIX, sizeof DRAFT_SUFFIX);
    return !access(name, F_OK);
}

rill_status output_find_draft(struct output *output)
{
    char name[PATH_MAX + sizeof DRAFT_SUFFIX];
    return output->path && name_kept_draft(output, name)
               ? with_path(output->path, draft_open(&output->draft, output->path, DRAFT_SUFFIX))
               : RILL_OK;
}

bool output_has_header(const struct output *output, const rill_batch *batch)
{
    return has_checksum((struct range){output->file, 0, batch->header_size},
                        checksum_after(0, batch->header, batch->header_size));
}

bool output_extends(struct output *output, uint64_t size, uint32_t checksum)
{
    if (!has_checksum((struct range){output_descriptor(output), output->end, size}, checksum))
        return false;
    output->end += size;
    return true;
}

rill_status output_protect(struct output *output, const rill_batch *batch, bool owns_the_rest)
{
    if (!output->is_regular || output_has_draft(output))
        return RILL_OK;
    struct stat facts;
    if (fstat(output->file, &facts))
        return fail_on(output->path, "read");
    /* A file with no name, reached as /dev/fd/N, cannot be replaced. */
    if (owns_the_rest || (uint64_t)facts.st_size <= output->end || !facts.st_nlink) {
        if (batch->state)
            output_remove_draft(output);
        return RILL_OK;
    }
    struct draft *draft = &output->draft;
    rill_status status = draft_open(draft, output->path, batch->state ? DRAFT_SUFFIX : NULL);
    if (!status && (ftruncate(draft->descriptor, 0) ||
                    !copy_range((struct range){output->file, 0, output->end}, draft->descriptor)))
        status = fail_io("write");
    return with_path(output->path, status);
}

rill_status output_start(struct output *output, const rill_batch *batch)
{
    if (!output->path)
        return RILL_OK;
    int descriptor = output_descriptor(output);
    off_t end = (off_t)output->end;
    if (output->is_regular && (ftruncate(descriptor, end) || lseek(descriptor, end, SEEK_SET) < 0))
        return fail_on(output->path, "write");
    if (!end && batch->header_size && !append(output, batch->header, batch->header_size))
        return RILL_ERR_MEMORY;
    output_accept(output);
    return RILL_OK;
}

/* ---- Items ---- */

rill_status output_of_item(struct output *output, const char **bytes, size_t *size)
{
    if (output->stream && (fflush(output->stream) || ferror(output->stream)))
        return fail_memory(output->used, "output");
    *size = output->used - output->accepted;
    *bytes = *size ? output->buffer + output->accepted : NULL;
    return RILL_OK;
}

void output_accept(struct output *output)
{
    output->end += output->used - output->accepted;
    output->accepted = output->held = output->used;
}

void output_hold(struct output *output)
{
    output->held = output->used;
}

void output_reject_part(struct output *output)
{
    if (!output->path)
        return;
    __fpurge(output->stream);
    clearerr(output->stream);
    output->used = output->held;
}

void output_reject(struct output *output)
{
    output->held = output->accepted;
    output_reject_part(output);
}

rill_status output_flush(struct output *output)
{
    size_t size = output->accepted;
    output->accepted = output->held = output->used = 0;
    return write_all(output_descriptor(output), output->buffer, size)
               ? RILL_OK
               : fail_on(output->path, "write");
}

/* ---- The draft ---- */

rill_status output_commit(struct output *output)
{
    return with_path(output->path, draft_commit(&output->draft));
}

void output_discard_draft(struct output *output)
{
    if (output_has_draft(output) && output->draft.is_kept)
        unlink(output->draft.name);
    draft_close(&output->draft);
}

void output_remove_draft(struct output *output)
{
    char name[PATH_MAX + sizeof DRAFT_SUFFIX];
    if (!output->path)
        return;
    if (name_kept_draft(output, name))
        unlink(name);
    draft_close(&output->draft);
}
