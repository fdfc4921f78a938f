#include "batch/fingerprint.h"

#include "base/util.h"
#include "batch/digest.h"
#include "batch/files.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Content is the surer sign, but an item may use little of a large file. */
#define MOST_READ (256 * MIB)
/* In seconds. The coarsest times in use, FAT's, go in steps of two. */
#define RECENT 3

/* ---- Files ---- */

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static uint64_t stamp_of(const struct stat *facts)
{
    uint64_t signs[] = {facts->st_ino, (uint64_t)facts->st_size, nanoseconds(facts->st_mtim),
                        nanoseconds(facts->st_ctim)};
    return digest_after(0, signs, sizeof signs);
}

static struct fingerprint begin_file(const struct stat *facts)
{
    if (!facts)
        return (struct fingerprint){NOTHING_THERE};
    if (!S_ISREG(facts->st_mode))
        return (struct fingerprint){NO_REGULAR_FILE};
    return (struct fingerprint){.kind = BY_TIME,
                                .is_recent = facts->st_ctim.tv_sec > time(NULL) - RECENT,
                                .size = (uint64_t)facts->st_size,
                                .modified = nanoseconds(facts->st_mtim),
                                .stamp = stamp_of(facts)};
}

static bool has_stamp(int descriptor, uint64_t stamp)
{
    struct stat facts;
    return !fstat(descriptor, &facts) && stamp_of(&facts) == stamp;
}

/* False if the file cannot be read, or is no longer the one that the fingerprint began with. */
static bool read_file(const struct fingerprint *fingerprint, const char *path, uint64_t *digest)
{
    char piece[32 * KIB]; /* the digest depends on this size */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return false;
    bool sound = has_stamp(descriptor, fingerprint->stamp);
    *digest = 0;
    for (uint64_t done = 0, size; sound && done < fingerprint->size; done += size) {
        size = MIN(sizeof piece, fingerprint->size - done);
        if ((sound = read_at(descriptor, done, piece, size)))
            *digest = digest_after(*digest, piece, size);
    }
    sound = sound && has_stamp(descriptor, fingerprint->stamp);
    close(descriptor);
    return sound;
}

/* ---- Folders ---- */

static uint64_t entry_after(uint64_t digest, const char *name, const struct fingerprint *file,
                            uint64_t sign)
{
    uint64_t signs[] = {file->kind, file->size, sign};
    return digest_after(digest_after(digest, name, strlen(name)), signs, sizeof signs);
}

static void add_entry(struct fingerprint *folder, const char *name, const struct fingerprint *file)
{
    folder->is_recent |= file->is_recent;
    folder->size += MIN(file->size, UINT64_MAX - folder->size);
    folder->modified = entry_after(folder->modified, name, file, file->modified);
    folder->stamp = entry_after(folder->stamp, name, file, file->stamp);
}

static bool note_entry(const char *path, const char *name, const struct stat *facts, void *folder)
{
    (void)path;
    struct fingerprint file = begin_file(facts);
    add_entry(folder, name, &file);
    return true;
}

/* Its stamp is not 0, which is that of the empty places in `known`. */
static const struct fingerprint empty_folder = {BY_TIME, .is_folder = true, .stamp = 1};

/* A walk that ends early gives a fingerprint that a whole one does not match. */
static struct fingerprint walk_folder(const char *path, const struct fingerprints *seen)
{
    struct fingerprint folder = empty_folder;
    folder_walk(path, &seen->own, note_entry, &folder);
    return folder;
}

struct reading {
    struct fingerprint folder;
    uint64_t size; /* that it had when it was walked */
};

static bool read_entry(const char *path, const char *name, const struct stat *facts, void *context)
{
    struct reading *reading = context;
    struct fingerprint *folder = &reading->folder, file = begin_file(facts);
    add_entry(folder, name, &file);
    if (folder->size > reading->size || (file.size && !read_file(&file, path, &file.digest)))
        return false;
    folder->digest = entry_after(folder->digest, name, &file, file.digest);
    return true;
}

/* As read_file(). */
static bool read_folder(const struct fingerprint *fingerprint, const char *path,
                        const struct fingerprints *seen, uint64_t *digest)
{
    struct reading reading = {empty_folder, fingerprint->size};
    bool sound = folder_walk(path, &seen->own, read_entry, &reading);
    *digest = reading.folder.digest;
    return sound && reading.folder.stamp == fingerprint->stamp;
}

struct known_folder {
    const char *path; /* follows the struct */
    struct fingerprint fingerprint;
    bool is_renewed;
};

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct known_folder *)a)->path, ((const struct known_folder *)b)->path);
}

/* Under the lock. Without memory, the folder is just walked again. */
static void remember_folder(struct fingerprints *seen, struct known_folder folder)
{
    size_t size = strlen(folder.path) + 1;
    struct known_folder *copy = malloc(sizeof *copy + size), **found;
    if (!copy)
        return;
    *copy = folder;
    copy->path = memcpy(copy + 1, folder.path, size);
    if ((found = tsearch(copy, &seen->folders, by_path)) && *found == copy)
        return;
    if (found)
        (*found)->fingerprint = folder.fingerprint, (*found)->is_renewed |= folder.is_renewed;
    free(copy);
}

static struct fingerprint begin_folder(const char *path, struct fingerprints *seen, bool renews)
{
    struct known_folder folder = {path, .is_renewed = renews};
    pthread_mutex_lock(&seen->lock);
    struct known_folder **found = tfind(&folder, &seen->folders, by_path);
    bool is_known = found && (!renews || (*found)->is_renewed);
    if (is_known)
        folder = **found;
    pthread_mutex_unlock(&seen->lock);
    if (!is_known) {
        folder.fingerprint = walk_folder(path, seen);
        pthread_mutex_lock(&seen->lock);
        remember_folder(seen, folder);
        pthread_mutex_unlock(&seen->lock);
    }
    return folder.fingerprint;
}

void fingerprints_free(struct fingerprints *seen)
{
    tdestroy(seen->folders, free);
}

/* ---- Either ---- */

static struct fingerprint begin(const char *path, struct fingerprints *seen, bool renews)
{
    struct stat facts;
    if (stat(path, &facts))
        return begin_file(NULL);
    return S_ISDIR(facts.st_mode) ? begin_folder(path, seen, renews) : begin_file(&facts);
}

struct fingerprint fingerprint_begin(const char *path, struct fingerprints *seen)
{
    return begin(path, seen, false);
}

struct fingerprint fingerprint_renew(const char *path, struct fingerprints *seen)
{
    return begin(path, seen, true);
}

void fingerprint_complete(struct fingerprint *fingerprint, const char *path,
                          struct fingerprints *seen)
{
    if (fingerprint->kind != BY_TIME || (fingerprint->size > MOST_READ && !seen->is_exact))
        return;
    struct known_digest *place = &seen->known[fingerprint->stamp % COUNT_OF(seen->known)];
    pthread_mutex_lock(&seen->lock);
    struct known_digest known = *place;
    pthread_mutex_unlock(&seen->lock);
    if (known.stamp != fingerprint->stamp || seen->is_exact) {
        known.stamp = fingerprint->stamp;
        known.is_sound = fingerprint->is_folder
                             ? read_folder(fingerprint, path, seen, &known.digest)
                             : read_file(fingerprint, path, &known.digest);
        pthread_mutex_lock(&seen->lock);
        *place = known;
        pthread_mutex_unlock(&seen->lock);
    }
    if (known.is_sound) {
        fingerprint->kind = BY_CONTENT;
        fingerprint->digest = known.digest;
    }
}

static bool is_unchanged(const struct fingerprint *old, struct fingerprint now, const char *path,
                         struct fingerprints *seen)
{
    if (old->kind < BY_TIME || now.kind < BY_TIME)
        return old->kind == now.kind;
    if (old->size != now.size || old->is_folder != now.is_folder)
        return false;
    if (old->stamp == now.stamp && !old->is_recent)
        return true;
    if (old->kind == BY_TIME)
        return old->modified == now.modified;
    fingerprint_complete(&now, path, seen);
    return now.kind == BY_CONTENT && now.digest == old->digest;
}

const char *fingerprint_difference(const struct fingerprint *old, const char *path,
                                   struct fingerprints *seen)
{
    struct fingerprint now = fingerprint_begin(path, seen);
    return is_unchanged(old, now, path, seen) ? NULL
           : now.kind == NOTHING_THERE        ? "has gone"
           : old->kind == NOTHING_THERE       ? "has appeared"
                                              : "has changed";
}

/* ---- For an incremental batch ---- */

/* A pipe or a device may give anything, so its fingerprint never holds. */
static const struct fingerprint doubtful = {NO_REGULAR_FILE};

struct fingerprint fingerprint_before(const char *path, struct fingerprints *seen)
{
    struct fingerprint fingerprint = fingerprint_begin(path, seen);
    if (fingerprint.is_recent)
        fingerprint_complete(&fingerprint, path, seen);
    return fingerprint;
}

void fingerprint_after(struct fingerprint *fingerprint, const char *path, struct fingerprints *seen)
{
    uint64_t stamp = fingerprint->stamp;
    if (!fingerprint->is_recent)
        fingerprint_complete(fingerprint, path, seen);
    else if (!fingerprint_holds(fingerprint, path, seen) || fingerprint->stamp != stamp)
        *fingerprint = doubtful;
}

void fingerprint_check(struct fingerprint *fingerprint, const char *path, struct fingerprints *seen)
{
    struct fingerprint now = fingerprint_begin(path, seen);
    if (now.stamp != fingerprint->stamp || now.kind == NO_REGULAR_FILE)
        *fingerprint = doubtful;
}

bool fingerprint_holds(struct fingerprint *fingerprint, const char *path, struct fingerprints *seen)
{
    struct fingerprint now = fingerprint_begin(path, seen);
    if (fingerprint->kind < BY_TIME || now.kind < BY_TIME)
        return fingerprint->kind == NOTHING_THERE && now.kind == NOTHING_THERE;
    if (now.stamp == fingerprint->stamp && !fingerprint->is_recent)
        return true;
    if (fingerprint->kind != BY_CONTENT || now.size != fingerprint->size ||
        now.is_folder != fingerprint->is_folder)
        return false;
    fingerprint_complete(&now, path, seen);
    if (now.kind != BY_CONTENT || now.digest != fingerprint->digest)
        return false;
    *fingerprint = now;
    return true;
}
