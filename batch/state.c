#include "batch/state.h"

#include "base/alloc.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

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
    size_t texts = (size_t)record->name_size + record->cause_size;
    return texts ? ROUND_UP(sizeof(struct fingerprint) + texts, BLOCK_SIZE) : 0;
}

static uint64_t size_of_entry(const struct record *record)
{
    return BLOCK_SIZE + size_of_details(record) +
           (record->is_retry ? ROUND_UP(record->output_size, BLOCK_SIZE) : 0);
}

/* ---- Reading ---- */

static bool is_sound(const struct record *record)
{
    return record->checksum == checksum_of_block(record) && record->name_size <= PATH_MAX &&
           record->cause_size <= MESSAGE_SIZE && record->output_size <= INT64_MAX / 2;
}

static const char *text_at(char *bytes, size_t size)
{
    if (size)
        bytes[size - 1] = '\0';
    return size ? bytes : NULL;
}

rill_status entry_read(struct entry *entry, int descriptor, const char *path, uint64_t start)
{
    const struct record *record = &entry->record;
    if (!read_at(descriptor, start, &entry->record, BLOCK_SIZE))
        return errno == ENODATA ? RILL_END : fail_on(path, "read");
    if (!is_sound(record))
        return RILL_END;
    size_t size = size_of_details(record);
    if (!read_at(descriptor, start + BLOCK_SIZE, entry->bytes, size))
        return errno == ENODATA ? RILL_END : fail_on(path, "read");
    if (record->details_checksum != checksum_after(0, entry->bytes, size))
        return RILL_END;
    char *texts = entry->bytes + sizeof(struct fingerprint);
    entry->details =
        (struct details){.name = text_at(texts, record->name_size),
                         .cause = text_at(texts + record->name_size, record->cause_size)};
    if (size)
        memcpy(&entry->details.file, entry->bytes, sizeof(struct fingerprint));
    entry->start = start;
    entry->end = start + size_of_entry(record);
    entry->retry_output =
        (struct range){descriptor, start + BLOCK_SIZE + size, record->output_size};
    return RILL_OK;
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
    if (record.is_retry && record.output_size)
        memcpy(rest + details_size, output, record.output_size);
    record.details_checksum = checksum_after(0, rest, details_size);
    memcpy(start, &record, sizeof record);
    appender->last = appender->used;
    appender->used += size;
    return RILL_OK;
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
