/* A fast 64-bit hash, which tells whether data has changed by accident. State files hold its
 * results, so it never changes. */
#ifndef BATCH_DIGEST_H
#define BATCH_DIGEST_H

#include <stddef.h>
#include <stdint.h>

/* Go on from `digest`, which is 0 at first. The result depends on how the data is cut up. */
uint64_t digest_after(uint64_t digest, const void *bytes, size_t size);

#endif
