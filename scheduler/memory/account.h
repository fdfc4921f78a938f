/* An account is the bytes of the data that one submitter has made, until they are freed. It tells
 * who is over a limit, where the runtime's counts only tell that someone is. */
#ifndef SCHEDULER_MEMORY_ACCOUNT_H
#define SCHEDULER_MEMORY_ACCOUNT_H

#include <stdatomic.h>
#include <stdlib.h>

/* Its owner counts as one byte more, so it lasts until the owner and all its data have gone. */
struct account {
    atomic_size_t count;
};

#define ACCOUNT_OPEN ((struct account){1})

/* For its owner. */
static inline size_t account_bytes(const struct account *account)
{
    return atomic_load(&account->count) - 1;
}

/* The owner of one from malloc() closes it by taking off its own byte. */
static inline void account_take_off(struct account *account, size_t bytes)
{
    if (atomic_fetch_sub(&account->count, bytes) == bytes)
        free(account);
}

#endif
