#include "batch/state.h"

#include "base/alloc.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

_Static_assert(sizeof(struct heading) == BLOCK_SIZE && sizeof(struct record) == BLOCK_SIZE &&
                   sizeof(struct fingerprint) == 40,
               "the format is fixed");

uint32_t checksum_of_block(const void *block)
{
    return checksum_after(0, block, BLOCK_SIZE - sizeof(uint32_t));
}

rill_status fail_damaged(const char *path, uint64_t item)
{
    return rill_fail(RILL_ERR_FORMAT, "%s is damaged at item %" PRIu64 "; delete it to start again",
                     path, item);
}

static size_t size_of_details(const struct record *record)
{
    size_t texts = (size_t)record->name_size + record->cause_size + record->target_size;
    return texts ? ROUND_UP(sizeof(struct fingerprint) + texts, BLOCK_SIZE) : 0;
}

static uint64_t size_of_entry(const struct record *record)
{
    return BLOCK_SIZE + size_of_details(record) +
           (record->is_retry ? ROUND_UP(record->output_size, BLOCK_SIZE) : 0);
}

/* ---- Reading ---- */

rill_status heading_read(struct heading *heading, int descriptor, const char *path,
                         bool any_version)
{
    *heading = (struct heading){0};
    ssize_t got = TEMP_FAILURE_RETRY(pread(descriptor, heading, sizeof *heading, 0));
    if (got < 0)
        return fail_on(path, "read");
    if (memcmp(heading->magic, STATE_MAGIC, MIN((size_t)got, sizeof heading->magic)) != 0)
        return rill_fail(RILL_ERR_FORMAT, "%s is not the state of a batch, and is left alone",
                         path);
    bool has_version = (size_t)got >= sizeof heading->magic + sizeof heading->version;
    bool is_known = heading->version >= 1 && heading->version <= STATE_VERSION;
    if (!any_version && has_version && !is_known)
        return rill_fail(RILL_ERR_UNSUPPORTED,
                         "%s has version %u, and this Rill reads versions 1 to %d", path,
                         (unsigned)heading->version, STATE_VERSION);
    if (got < BLOCK_SIZE || !is_known)
        *heading = (struct heading){0};
    return RILL_OK;
}

rill_status heading_check_sum(const struct heading *heading, const char *path)
{
    return heading->checksum == checksum_of_block(heading)
               ? RILL_OK
               : rill_fail(RILL_ERR_FORMAT, "%s is damaged; delete it to start again", path);
}

static bool is_sound(const struct record *record)
{
    bool target_fits = !record->target_size || (record->target_size > sizeof(struct fingerprint) &&
                                                record->target_size <= MOST_OF_TARGET);
    return record->checksum == checksum_of_block(record) && record->name_size <= PATH_MAX &&
           record->cause_size <= MESSAGE_SIZE && target_fits &&
           record->output_size <= INT64_MAX / 2;
}

static const char *text_at(char *bytes, size_t size)
{
    if (size)
        bytes[size - 1] = '\0';
    return size ? bytes : NULL;
}

static void read_target(struct details *details, char *bytes, size_t size)
{
    memcpy(&details->target, bytes, sizeof details->target);
    size -= sizeof details->target;
    details->file_place = text_at(bytes + sizeof details->target, size);
    details->target_place = details->file_place + MIN(strlen(details->file_place) + 1, size - 1);
}

rill_status entry_read(struct entry *entry, int descriptor, const char *path, uint64_t start)
{
    enum { USUAL_DETAILS = 7 * BLOCK_SIZE }; /* so that most entries take one call */
    const struct record *record = &entry->record;
    struct iovec parts[] = {{&entry->record, BLOCK_SIZE}, {entry->bytes, USUAL_DETAILS}};
    ssize_t got = TEMP_FAILURE_RETRY(preadv(descriptor, parts, COUNT_OF(parts), (off_t)start));
    if (got < 0)
        return fail_on(path, "read");
    if (got < BLOCK_SIZE || !is_sound(record))
        return RILL_END;
    size_t size = size_of_details(record);
    if (size > (size_t)got - BLOCK_SIZE &&
        !read_at(descriptor, start + BLOCK_SIZE, entry->bytes, size))
        return errno == ENODATA ? RILL_END : fail_on(path, "read");
    if (record->details_checksum != checksum_after(0, entry->bytes, size))
        return RILL_END;
    char *texts = entry->bytes + sizeof(struct fingerprint);
    entry->details =
        (struct details){.name = text_at(texts, record->name_size),
                         .cause = text_at(texts + record->name_size, record->cause_size)};
    if (size)
        memcpy(&entry->details.file, entry->bytes, sizeof(struct fingerprint));
    if (record->target_size)
        read_target(&entry->details, texts + record->name_size + record->cause_size,
                    record->target_size);
    entry->start = start;
    entry->end = start + size_of_entry(record);
    entry->retry_output =
        (struct range){descriptor, start + BLOCK_SIZE + size, record->output_size};
    return RILL_OK;
}

rill_status entry_read_again(struct entry *entry, int descriptor, const char *path, uint64_t start)
{
    rill_status status = entry_read(entry, descriptor, path, start);
    return status == RILL_END
               ? rill_fail(RILL_ERR_FORMAT, "%s has changed while it was being read", path)
               : status;
}

/* ---- Writing ---- */

static uint16_t size_of_text(const char *text, size_t most)
{
    return text ? (uint16_t)(strnlen(text, most - 1) + 1) : 0;
}

static struct record *last_record(const struct appender *appender)
{
    return appender->used ? (struct record *)(appender->buffer + appender->last) : NULL;
}

static void seal_last(const struct appender *appender)
{
    struct record *last = last_record(appender);
    if (last)
        last->checksum = checksum_of_block(last);
}

rill_status appender_add(struct appender *appender, struct record record,
                         const struct details *details, const void *output)
{
    record.name_size = size_of_text(details->name, PATH_MAX);
    record.cause_size = size_of_text(details->cause, MESSAGE_SIZE);
    size_t place_sizes[] = {size_of_text(details->file_place, PATH_MAX),
                            size_of_text(details->target_place, PATH_MAX)};
    record.target_size = details->target_place
                             ? (uint16_t)(sizeof details->target + place_sizes[0] + place_sizes[1])
                             : 0;
    size_t size = size_of_entry(&record), details_size = size_of_details(&record);
    if (array_reserve(&appender->buffer, &appender->capacity, appender->used + size, 1,
                      "a batch's state"))
        return RILL_ERR_MEMORY;
    seal_last(appender);
    char *start = memset(appender->buffer + appender->used, 0, size), *rest = start + BLOCK_SIZE;
    char *texts = details_size ? mempcpy(rest, &details->file, sizeof details->file) : rest;
    if (details->name)
        memcpy(texts, details->name, record.name_size - 1);
    if (details->cause)
        memcpy(texts + record.name_size, details->cause, record.cause_size - 1);
    if (details->target_place) {
        char *places = mempcpy(texts + record.name_size + record.cause_size, &details->target,
                               sizeof details->target);
        memcpy(places, details->file_place, place_sizes[0] - 1);
        memcpy(places + place_sizes[0], details->target_place, place_sizes[1] - 1);
    }
    if (record.is_retry && record.output_size)
        memcpy(rest + details_size, output, record.output_size);
    record.details_checksum = checksum_after(0, rest, details_size);
    memcpy(start, &record, sizeof record);
    appender->last = appender->used;
    appender->used += size;
    return RILL_OK;
}

rill_status appender_copy(struct appender *appender, const struct entry *entry)
{
    struct range from = entry->retry_output;
    size_t size = entry->record.is_retry ? entry->record.output_size : 0;
    void *output = size ? alloc_zeroed(1, size, "an item's output") : NULL;
    bool failed =
        (size && !output) ||
        (!read_at(from.descriptor, from.offset, output, size) && fail_on(appender->path, "read")) ||
        appender_add(appender, entry->record, &entry->details, output) || appender_spill(appender);
    free(output);
    return failed ? last_error()->status : RILL_OK;
}

struct record *appender_last_like(const struct appender *appender, const struct details *details)
{
    struct record *last = last_record(appender);
    if (!last || last->status || last->is_retry || !last->name_size != !details->name)
        return NULL;
    const char *theirs = (const char *)(last + 1);
    bool is_like = !details->name || (!memcmp(theirs, &details->file, sizeof details->file) &&
                                      !strcmp(theirs + sizeof details->file, details->name));
    return is_like ? last : NULL;
}

rill_status appender_store(struct appender *appender)
{
    if (!appender->used)
        return RILL_OK;
    seal_last(appender);
    if (!write_at(appender->descriptor, appender->offset, appender->buffer, appender->used))
        return fail_on(appender->path, "write");
    size_t settled = last_record(appender)->is_retry ? appender->used : appender->last;
    memmove(appender->buffer, appender->buffer + settled, appender->used - settled);
    appender->offset += settled;
    appender->used -= settled;
    appender->last = 0;
    return RILL_OK;
}

rill_status appender_spill(struct appender *appender)
{
    return appender->used >= 256 * KIB ? appender_store(appender) : RILL_OK;
}
