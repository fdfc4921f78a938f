/* Keeping the program's signal handlers.
 *
 * When PoCL starts, or first compiles, its LLVM takes 15 signals for itself. It swallows SIGUSR1,
 * interrupts the program's calls for signals that were ignored, and on any of the others undoes the
 * handlers that the program has set since. All it would do with them is remove temporary files, so
 * they are put back. LLVM does not notice, and so does not take them again.
 *
 * PoCL's own handler of SIGFPE stays, or a kernel that divides an integer by zero, as OpenCL
 * allows, would end the process. */
#include "kernels/opencl/opencl.h"

#include <dlfcn.h>
#include <string.h>

/* Any other change is PoCL's, or the program's own from another thread. */
static bool is_from_llvm(const struct sigaction *action)
{
    void *address;
    Dl_info library;
    memcpy(&address, &action->sa_handler, sizeof address);
    return dladdr(address, &library) && strstr(library.dli_fname, "/libLLVM");
}

void handlers_save(struct handlers *saved)
{
    *saved = (struct handlers){0};
    for (int number = 1; number < (int)COUNT_OF(saved->actions); number++)
        sigaction(number, NULL, &saved->actions[number]);
    sigaltstack(NULL, &saved->stack);
}

void handlers_restore(const struct handlers *saved)
{
    bool were_taken = false;
    for (int number = 1; number < (int)COUNT_OF(saved->actions); number++) {
        const struct sigaction *before = &saved->actions[number];
        struct sigaction now;
        if (!sigaction(number, NULL, &now) && now.sa_handler != before->sa_handler &&
            is_from_llvm(&now))
            were_taken |= !sigaction(number, before, NULL);
    }
    if (were_taken)
        sigaltstack(&saved->stack, NULL);
}
