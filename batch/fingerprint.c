#include "batch/fingerprint.h"

#include "base/util.h"
#include "batch/digest.h"
#include "batch/files.h"

#include <fcntl.h>
#include <unistd.h>

/* Content is the surer sign, but an item may use little of a large file. */
#define MOST_READ (256 * MIB)
/* In seconds. The coarsest times in use, FAT's, go in steps of two. */
#define RECENT 3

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

struct fingerprint fingerprint_begin(const char *path)
{
    struct stat facts;
    if (stat(path, &facts))
        return (struct fingerprint){NOTHING_THERE};
    if (!S_ISREG(facts.st_mode))
        return (struct fingerprint){NO_REGULAR_FILE};
    return (struct fingerprint){BY_TIME, facts.st_ctim.tv_sec > time(NULL) - RECENT,
                                (uint64_t)facts.st_size, nanoseconds(facts.st_mtim),
                                stamp_of(&facts)};
}

static bool has_stamp(int descriptor, uint64_t stamp)
{
    struct stat facts;
    return !fstat(descriptor, &facts) && stamp_of(&facts) == stamp;
}

/* False if the file cannot be read, or is no longer the one that the fingerprint began with. */
static bool read_digest(const struct fingerprint *fingerprint, const char *path, uint64_t *digest)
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

void fingerprint_complete(struct fingerprint *fingerprint, const char *path,
                          struct digests *digests)
{
    if (fingerprint->kind != BY_TIME || fingerprint->size > MOST_READ)
        return;
    struct known_digest *place = &digests->known[fingerprint->stamp % COUNT_OF(digests->known)];
    pthread_mutex_lock(&digests->lock);
    struct known_digest known = *place;
    pthread_mutex_unlock(&digests->lock);
    if (known.stamp != fingerprint->stamp) {
        if (!read_digest(fingerprint, path, &known.digest))
            return;
        pthread_mutex_lock(&digests->lock);
        *place = (struct known_digest){fingerprint->stamp, known.digest};
        pthread_mutex_unlock(&digests->lock);
    }
    fingerprint->kind = BY_CONTENT;
    fingerprint->digest = known.digest;
}

static bool is_unchanged(const struct fingerprint *old, struct fingerprint now, const char *path,
                         struct digests *digests)
{
    if (old->kind < BY_TIME || now.kind < BY_TIME)
        return old->kind == now.kind;
    if (old->size != now.size)
        return false;
    if (old->stamp == now.stamp && !old->is_recent)
        return true;
    if (old->kind == BY_TIME)
        return old->modified == now.modified;
    fingerprint_complete(&now, path, digests);
    return now.kind == BY_CONTENT && now.digest == old->digest;
}

const char *fingerprint_difference(const struct fingerprint *old, const char *path,
                                   struct digests *digests)
{
    struct fingerprint now = fingerprint_begin(path);
    return is_unchanged(old, now, path, digests) ? NULL
           : now.kind == NOTHING_THERE           ? "has gone"
           : old->kind == NOTHING_THERE          ? "has appeared"
                                                 : "has changed";
}
