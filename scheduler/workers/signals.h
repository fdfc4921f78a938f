/* The signal masks of Rill's threads.
 *
 * A process that a task starts inherits the mask of the task's thread, so tasks and callbacks run
 * with the mask that the runtime's creator had. While a thread sleeps it blocks signals, which
 * leaves those that are meant for the process to the program's own threads.
 */
#ifndef SCHEDULER_WORKERS_SIGNALS_H
#define SCHEDULER_WORKERS_SIGNALS_H

#include "base/util.h"

#include <signal.h>

/* All but those that a fault or a profiler raises in this very thread. `before` may be NULL. */
static inline void signals_block(sigset_t *before)
{
    static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        sigdelset(&blocked, own[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, before);
}

#endif
