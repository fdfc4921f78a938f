/* Keeping the program's signal handlers.
 *
 * When PoCL starts, or first compiles, its LLVM takes 15 signals for itself. It swallows SIGUSR1,
 * interrupts the program's calls for signals that were ignored, and on any of the others undoes the
 * handlers that the program has set since. All it would do with them is remove temporary files, so
 * they are put back. LLVM does not notice, and so does not take them again.
 *
 * PoCL also handles SIGFPE, so that a kernel may divide an integer by zero, as OpenCL allows. That
 * is kept for the threads that run kernels, and for no others. */
#include "kernels/opencl/opencl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

/* A device's thread has a name that starts so, and a driver's threads inherit theirs. */
static const char thread_name[] = "rill opencl";

static struct sigaction programs_division, drivers_division;

static void on_arithmetic_fault(int number, siginfo_t *info, void *context)
{
    char name[THREAD_NAME_SIZE] = "";
    prctl(PR_GET_NAME, name);
    bool is_fault = info->si_code > 0; /* it was not sent */
    bool is_kernels = is_fault && !strncmp(name, thread_name, strlen(thread_name));
    const struct sigaction *action = is_kernels ? &drivers_division : &programs_division;
    if (action->sa_handler == SIG_IGN && !is_fault)
        return;
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (action->sa_flags & SA_SIGINFO) {
        action->sa_sigaction(number, info, context);
    } else {
        action->sa_handler(number);
    }
    if (!is_kernels && action->sa_flags & SA_RESETHAND)
        programs_division.sa_handler = SIG_DFL;
}

static bool is_in_library(const struct sigaction *action, const char *name)
{
    void *address;
    Dl_info library;
    memcpy(&address, &action->sa_handler, sizeof address);
    const char *file = dladdr(address, &library) ? strrchr(library.dli_fname, '/') : NULL;
    return file && !strncmp(file + 1, name, strlen(name));
}

/* Any other change is the program's own, from another thread. */
static bool take_back(int number, const struct sigaction *before)
{
    struct sigaction now, wanted = *before;
    if (sigaction(number, NULL, &now) || now.sa_handler == before->sa_handler)
        return false;
    bool is_pocls = is_in_library(&now, "libpocl");
    if (!is_pocls && !is_in_library(&now, "libLLVM"))
        return false;
    if (is_pocls && number == SIGFPE) {
        programs_division = *before;
        drivers_division = now;
        wanted.sa_sigaction = on_arithmetic_fault;
        wanted.sa_flags = SA_SIGINFO | (before->sa_flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER));
    }
    return !sigaction(number, &wanted, NULL);
}

void handlers_save(struct handlers *saved)
{
    *saved = (struct handlers){0};
    for (int number = 1; number < (int)COUNT_OF(saved->actions); number++)
        sigaction(number, NULL, &saved->actions[number]);
    sigaltstack(NULL, &saved->stack);
    prctl(PR_GET_NAME, saved->name);
    if (strncmp(saved->name, thread_name, strlen(thread_name)) != 0)
        prctl(PR_SET_NAME, thread_name);
}

void handlers_restore(const struct handlers *saved)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    bool were_taken = false;
    pthread_mutex_lock(&lock);
    for (int number = 1; number < (int)COUNT_OF(saved->actions); number++)
        were_taken |= take_back(number, &saved->actions[number]);
    pthread_mutex_unlock(&lock);
    if (were_taken)
        sigaltstack(&saved->stack, NULL);
    prctl(PR_SET_NAME, saved->name);
}
