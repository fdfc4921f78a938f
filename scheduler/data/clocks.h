/* A datum's clocks, for ThreadSanitizer; see tasks/races.h. Accesses that may run side by side
 * release a clock that they do not acquire, so the datum never orders them. */
#ifndef SCHEDULER_DATA_CLOCKS_H
#define SCHEDULER_DATA_CLOCKS_H

#include "base/sanitizers.h"
#include "scheduler/data/data.h"

enum data_clock { CLOCK_OF_WRITERS, CLOCK_OF_READERS, CLOCK_OF_REDUCERS, DATA_CLOCKS };

static inline enum data_clock clock_of_mode(unsigned mode)
{
    return mode == RILL_READ     ? CLOCK_OF_READERS
           : mode == RILL_REDUCE ? CLOCK_OF_REDUCERS
                                 : CLOCK_OF_WRITERS;
}

/* For an access that has its turn. */
static inline void data_clocks_acquire(const rill_data *data, unsigned mode)
{
    for (enum data_clock clock = 0; clock < DATA_CLOCKS; clock++)
        if (clock == CLOCK_OF_WRITERS || clock != clock_of_mode(mode))
            tsan_acquire((const char *)data + clock);
}

/* Before it lets others have theirs. */
static inline void data_clocks_release(const rill_data *data, unsigned mode)
{
    tsan_release((const char *)data + clock_of_mode(mode));
}

/* Before its bytes go back to the program, which comes after every access and every handle. */
static inline void data_clocks_end(const rill_data *data)
{
    data_clocks_acquire(data, RILL_WRITE);
    tsan_acquire(&data->handles);
}

/* Reducers take turns with their buffers, so each buffer is a clock too. */
static inline void data_combine(const rill_data *data, void *into, const void *from)
{
    tsan_acquire(into);
    tsan_acquire(from);
    data->reduction.combine(into, from, data->bytes, data->reduction.context);
    tsan_release(into);
    data_clocks_release(data, RILL_REDUCE);
}

#endif
