/* Whether a task that has just started a receive should wait a moment for its message.
 *
 * Deferring a task and completing it costs more than a reply takes to come from a rank nearby. But
 * the wait keeps a worker from other tasks, so after each one that is in vain, twice as many
 * receives go without.
 */
#ifndef CLUSTER_LINGER_H
#define CLUSTER_LINGER_H

#include <stdbool.h>
#include <stdint.h>

/* It starts as all zeros. */
struct linger {
    unsigned to_skip, penalty;
    unsigned tests;
    int64_t deadline;
};

bool linger_begins(struct linger *linger);

/* After each test that has found nothing. */
bool linger_goes_on(struct linger *linger);

void linger_end(struct linger *linger, bool has_paid);

#endif
