/* An entry is a line "rill-cache VERSION CHECKSUM", the device's identity and the key, each ended
 * by a NUL, and then its bytes. The CRC-32 covers all that follows the line. The file's name is
 * only a hash, so a load compares the whole key. */
#include "kernels/opencl/opencl.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define HEADING "rill-cache 1 %08lx\n"
enum { HEADING_LENGTH = sizeof "rill-cache 1 12345678\n" - 1, LARGEST_ENTRY = 1 << 28 };

char *cache_folder(const char *setting)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *folder;
    if (setting)
        return strcmp(setting, "off") ? strdup(setting) : NULL;
    if (base && *base == '/')
        return asprintf(&folder, "%s/rill", base) < 0 ? NULL : folder;
    return !home || !*home || asprintf(&folder, "%s/.cache/rill", home) < 0 ? NULL : folder;
}

static uLong text_checksum(uLong checksum, const char *text)
{
    return crc32_z(checksum, (const Bytef *)text, strlen(text) + 1);
}

static bool path_of(char path[PATH_MAX], const struct device *device, const char *kind,
                    const char *key)
{
    return device->cache && snprintf(path, PATH_MAX, "%s/%08lx-%08lx-%zx.%s", device->cache,
                                     text_checksum(0, device->identity), text_checksum(0, key),
                                     strlen(key), kind) < PATH_MAX;
}

static char *read_whole(const char *path, size_t *size)
{
    struct stat info;
    FILE *file = stat(path, &info) || !S_ISREG(info.st_mode) ? NULL : fopen(path, "rbe");
    char *bytes = file && !fstat(fileno(file), &info) && info.st_size < LARGEST_ENTRY
                      ? malloc((size_t)info.st_size + 1)
                      : NULL;
    if (bytes) {
        *size = fread(bytes, 1, (size_t)info.st_size, file);
        bytes[*size] = '\0';
    }
    if (file)
        fclose(file);
    return bytes;
}

static void make_heading(char heading[HEADING_LENGTH + 1], const char *entry, size_t length)
{
    snprintf(heading, HEADING_LENGTH + 1, HEADING,
             crc32_z(0, (const Bytef *)entry + HEADING_LENGTH, length - HEADING_LENGTH));
}

void *cache_load(const struct device *device, const char *kind, const char *key, size_t *size)
{
    char path[PATH_MAX], heading[HEADING_LENGTH + 1];
    size_t key_at = HEADING_LENGTH + strlen(device->identity) + 1;
    size_t start = key_at + strlen(key) + 1, length = 0;
    char *entry = path_of(path, device, kind, key) ? read_whole(path, &length) : NULL;
    if (entry && length >= start) {
        make_heading(heading, entry, length);
        *size = length - start;
        if (!memcmp(entry, heading, HEADING_LENGTH) &&
            !strcmp(entry + HEADING_LENGTH, device->identity) && !strcmp(entry + key_at, key))
            return memmove(entry, entry + start, *size + 1); /* with the NUL that follows it */
    }
    free(entry);
    return NULL;
}

/* Entries are code, so the folders are the user's alone. */
static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

rill_status cache_store(const struct device *device, const char *kind, const char *key,
                        const void *bytes, size_t size)
{
    char path[PATH_MAX], heading[HEADING_LENGTH + 1];
    if (!device->cache)
        return RILL_OK;
    if (!path_of(path, device, kind, key))
        return device->host->fail(RILL_ERR_IO, "the cache folder's path is too long");
    size_t length = HEADING_LENGTH + strlen(device->identity) + 1 + strlen(key) + 1 + size;
    char *entry = malloc(length);
    if (!entry)
        return device->host->fail(RILL_ERR_MEMORY, "out of memory for an entry of the cache");
    memcpy(stpcpy(stpcpy(entry + HEADING_LENGTH, device->identity) + 1, key) + 1, bytes, size);
    make_heading(heading, entry, length);
    memcpy(entry, heading, HEADING_LENGTH);
    make_folders(path);
    if (access(path, R_OK) && errno == EACCES) /* a run as another user, such as root, left it */
        unlink(path);
    rill_status status = device->host->store(path, entry, length);
    free(entry);
    return status;
}

int cache_lock(const struct device *device)
{
    char path[PATH_MAX];
    if (!path_of(path, device, "", ""))
        return -1;
    make_folders(path);
    int folder = open(device->cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (folder >= 0 && flock(folder, LOCK_EX) && errno == EINTR) {
    }
    return folder;
}

void cache_unlock(int lock)
{
    if (lock < 0)
        return;
    flock(lock, LOCK_UN); /* a forked child may have the descriptor too */
    close(lock);
}
