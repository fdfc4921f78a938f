/* Records in a temporary file, each found by the address that it starts with.
 *
 * It is a hash table with chains, all of it in the file, so it takes the same memory however much
 * it holds. The file has no name, and lasts only while it has records. What returns an int gives 0,
 * or an errno.
 */
#ifndef CLUSTER_SPILL_H
#define CLUSTER_SPILL_H

#include "cluster/transfer.h"

enum { SPILL_MOST_GIB = 16, SPILL_SLOT_SIZES = 7, SPILL_LONGEST = 5000 };

struct slot {
    uint64_t next;   /* in its chain, or among the free slots of its size */
    uint32_t size;   /* an index into those lists */
    uint32_t length; /* of the record; 0 if it is free */
    union {
        struct address address;
        char record[SPILL_LONGEST];
    };
};

/* One that is all zeros is empty. */
struct spill {
    uint64_t count;
    int file;
    uint64_t end, limit, cursor; /* offsets; `end` is 0 if there is no file */
    uint64_t free_slots[SPILL_SLOT_SIZES];
    struct slot found;
    uint64_t found_at, linked_from;
};

const char *spill_folder(void);

/* A failure leaves the other records as they were. EFBIG means that it has reached its limit. */
int spill_put(struct spill *spill, const void *record, size_t length);

/* These read a record into `found`, or give ENOENT. The second goes through the file once, so
 * nothing may be put after it. */
int spill_find(struct spill *spill, const struct address *address);
int spill_find_next(struct spill *spill);

int spill_remove_found(struct spill *spill);
void spill_close(struct spill *spill);

#endif
