/* The user's allocator, and tracking and logging. They serve data, but not scratch space. */
#ifndef SCHEDULER_DATA_ALLOCATOR_H
#define SCHEDULER_DATA_ALLOCATOR_H

#include <rill/storage.h>

/* Check `given`, which may be NULL, and copy it with its defaults filled in. Undo with free(). */
rill_status allocator_copy(const rill_allocator **copy, const rill_allocator *given);

/* Set, and give back, the host bytes of an owned datum. The second frees its origin too. */
rill_status allocator_take(rill_data *data);
void allocator_give(rill_data *data);

/* A datum's origin starts its line in the log, and leaves a brace open for the allocation. */
enum { ORIGIN_SIZE = 6144 };
#define ORIGIN_UNKNOWN "step_id: -6 kernel_name: \"Unknown\" tensor {"

struct allocation {
    const void *address;
    const char *allocator;
    size_t requested, allocated;
    uint64_t id; /* 0 if it is not tracked, and then neither `allocated` nor `single` is shown */
    bool single;
};

/* Of a datum whose host bytes the caller may read. */
struct allocation allocation_of(const rill_data *data);

enum { ALLOCATION_TEXT_SIZE = 320 };
const char *allocation_format(char text[ALLOCATION_TEXT_SIZE], const struct allocation *allocation);
#define ALLOCATION_TEXT(allocation) allocation_format((char[ALLOCATION_TEXT_SIZE]){0}, allocation)

#endif
