/* What the output, the state file and fingerprints share. Those that return a bool set errno when
 * they fail, to ENODATA if the file is too short. */
#ifndef BATCH_FILES_H
#define BATCH_FILES_H

#include <rill/status.h>
#include <sys/stat.h>

/* "PATH: cannot ACTION it", with errno's text. */
rill_status fail_on(const char *path, const char *action);

/* If `status` is a failure, put the path before its message. */
rill_status with_path(const char *path, rill_status status);

/* Whether the path, which may be NULL, leads to that file. */
bool is_same_file(const char *path, const struct stat *file);

bool write_all(int descriptor, const void *bytes, size_t size);
bool write_at(int descriptor, uint64_t offset, const void *bytes, size_t size);
bool read_at(int descriptor, uint64_t offset, void *bytes, size_t size);

struct range {
    int descriptor;
    uint64_t offset, size;
};

/* Write the range at the other descriptor's own offset. */
bool copy_range(struct range from, int to);

/* Copies ranges one after another, and joins those that touch, so that the copies are large. With a
 * descriptor of -1 it only counts. */
struct copier {
    int descriptor;
    const char *path;
    struct range pending;
    uint64_t size; /* of all that it has been given */
};

rill_status copier_add(struct copier *copier, struct range range);
rill_status copier_flush(struct copier *copier);

/* Go on with a CRC-32, which is 0 at first. */
uint32_t checksum_after(uint32_t checksum, const void *bytes, size_t size);
bool checksum_range(struct range range, uint32_t *checksum);
bool has_checksum(struct range range, uint32_t checksum);

/* Give the system what the program has printed, to stdout or to any other FILE. */
rill_status flush_printed(void);

#endif
