#include "cluster/linger.h"

#include <time.h>

enum {
    NANOSECONDS = 3000,  /* two round trips between the furthest cores of one host */
    TESTS_PER_CLOCK = 8, /* reading it takes as long as a test */
    MOST_SKIPPED = 1023  /* so waits in vain cost a receive 3 ns on average */
};

bool linger_begins(struct linger *l)
{
    l->tests = 0;
    if (!l->to_skip)
        return true;
    l->to_skip--;
    return false;
}

bool linger_goes_on(struct linger *l)
{
    if (++l->tests % TESTS_PER_CLOCK)
        return true;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
    if (l->tests == TESTS_PER_CLOCK)
        l->deadline = now + NANOSECONDS;
    return now < l->deadline;
}

void linger_end(struct linger *l, bool has_paid)
{
    l->to_skip = has_paid ? 0 : l->penalty;
    l->penalty = has_paid ? l->penalty / 2 : (2 * l->penalty + 1) & MOST_SKIPPED;
}
