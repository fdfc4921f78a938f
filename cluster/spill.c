#include "cluster/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The file starts with the chains' first offsets, and is sparse where they are 0. */
enum {
    CHAIN_BITS = 22,
    FIRST_SLOT = sizeof(uint64_t) << CHAIN_BITS,
    SMALLEST_SLOT = 128,
    SLOT_HEAD = offsetof(struct slot, record)
};
_Static_assert(sizeof(struct slot) <= SMALLEST_SLOT << (SPILL_SLOT_SIZES - 1), "a slot must fit");

/* Not /tmp, which is often in memory. */
const char *spill_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

/* Writing past the process's own limit would raise SIGXFSZ. */
static int open_file(struct spill *s)
{
    struct rlimit most;
    uint64_t limit = (uint64_t)SPILL_MOST_GIB << 30;
    char path[PATH_MAX];
    if (!getrlimit(RLIMIT_FSIZE, &most) && most.rlim_cur < limit)
        limit = most.rlim_cur;
    if (limit < FIRST_SLOT)
        return EFBIG;
    snprintf(path, sizeof path, "%s/rill-messages-XXXXXX", spill_folder());
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return errno;
    unlink(path);
    *s = (struct spill){.file = file, .end = FIRST_SLOT, .limit = limit, .cursor = FIRST_SLOT};
    return 0;
}

void spill_close(struct spill *s)
{
    if (s->end)
        close(s->file);
    s->end = s->count = 0;
}

/* What lies past the file's end is left as it was. */
static int read_at(const struct spill *s, uint64_t offset, void *bytes, size_t size)
{
    return TEMP_FAILURE_RETRY(pread(s->file, bytes, size, (off_t)offset)) < 0 ? errno : 0;
}

static int write_at(const struct spill *s, uint64_t offset, const void *bytes, size_t size)
{
    ssize_t written = TEMP_FAILURE_RETRY(pwrite(s->file, bytes, size, (off_t)offset));
    return written < 0 ? errno : (size_t)written < size ? ENOSPC : 0;
}

/* The messages of one tag have neighbouring chains, and so share pages. */
static uint64_t chain_of(const struct address *a)
{
    uint64_t chain = (address_hash(a) >> (64 - CHAIN_BITS)) + a->sequence;
    return chain % (1 << CHAIN_BITS) * sizeof(uint64_t);
}

static int take_slot(struct spill *s, uint32_t size, uint64_t *at)
{
    if ((*at = s->free_slots[size]))
        return read_at(s, *at, &s->free_slots[size], sizeof(uint64_t));
    *at = s->end;
    return s->end + (SMALLEST_SLOT << size) > s->limit ? EFBIG : 0;
}

int spill_put(struct spill *s, const void *record, size_t length)
{
    int error = s->end ? 0 : open_file(s);
    struct slot *slot = &s->found;
    slot->next = slot->size = 0;
    slot->length = (uint32_t)length;
    while ((size_t)SMALLEST_SLOT << slot->size < SLOT_HEAD + length)
        slot->size++;
    memcpy(slot->record, record, length);
    uint64_t at, chain = chain_of(&slot->address);
    if (error || (error = take_slot(s, slot->size, &at)) ||
        (error = read_at(s, chain, &slot->next, sizeof slot->next)) ||
        (error = write_at(s, at, slot, SLOT_HEAD + length)) ||
        (error = write_at(s, chain, &at, sizeof at))) {
        if (!s->count)
            spill_close(s);
        return error;
    }
    if (at == s->end)
        s->end += SMALLEST_SLOT << slot->size;
    s->count++;
    return 0;
}

int spill_find(struct spill *s, const struct address *address)
{
    uint64_t at = 0;
    s->linked_from = chain_of(address);
    int error = s->count ? read_at(s, s->linked_from, &at, sizeof at) : 0;
    for (; !error && at; s->linked_from = at, at = s->found.next) {
        error = read_at(s, s->found_at = at, &s->found, sizeof s->found);
        if (!error && !address_order(address, &s->found.address))
            return 0;
    }
    return error ? error : ENOENT;
}

int spill_find_next(struct spill *s)
{
    int error = ENOENT;
    while (error == ENOENT && s->cursor < s->end) {
        if ((error = read_at(s, s->cursor, &s->found, SMALLEST_SLOT)))
            break;
        s->cursor += SMALLEST_SLOT << s->found.size;
        struct address address = s->found.address;
        error = s->found.length ? spill_find(s, &address) : ENOENT;
    }
    return error;
}

int spill_remove_found(struct spill *s)
{
    if (--s->count == 0) {
        spill_close(s);
        return 0;
    }
    struct slot *slot = &s->found;
    int error = write_at(s, s->linked_from, &slot->next, sizeof slot->next);
    slot->next = s->free_slots[slot->size];
    slot->length = 0;
    s->free_slots[slot->size] = s->found_at;
    return error ? error : write_at(s, s->found_at, slot, SLOT_HEAD);
}
