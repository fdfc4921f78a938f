/* Public structs start with their size, so that a caller's header may be older or newer. */
#ifndef BASE_SIZED_H
#define BASE_SIZED_H

#include <rill/status.h>

/* Padding at the end would hide a later field from `size`. */
#define ASSERT_NO_TAIL_PADDING(type, last)                                                       \
    _Static_assert(offsetof(type, last) + sizeof(__typeof__(((type *)0)->last)) == sizeof(type), \
                   #type)

/* Copy what both sides know into `ours` and zero the rest, also on failure. */
rill_status sized_copy(void *ours, size_t our_size, const void *theirs, const char *type);

#endif
