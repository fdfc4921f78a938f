/* What the output and the state file share. */
#ifndef BATCH_FILES_H
#define BATCH_FILES_H

#include <rill/status.h>

/* "PATH: cannot ACTION it", with errno's text. */
rill_status fail_on(const char *path, const char *action);

/* False, with errno set, on failure. */
bool write_all(int descriptor, const void *bytes, size_t size);

/* Go on with a CRC-32 over a range of a file. False if that cannot all be read. */
bool checksum_file(int descriptor, uint64_t start, uint64_t end, uint32_t *checksum);

#endif
