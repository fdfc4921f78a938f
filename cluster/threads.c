#include "cluster/threads.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_thread(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct threads threads_list(void)
{
    struct dirent **entries = NULL;
    int count = scandir("/proc/self/task", &entries, is_thread, NULL);
    pid_t *ids = count > 0 ? calloc((size_t)count, sizeof *ids) : NULL;
    for (int i = 0; i < count; i++) {
        if (ids)
            ids[i] = (pid_t)strtol(entries[i]->d_name, NULL, 10);
        free(entries[i]);
    }
    free(entries);
    return (struct threads){ids, ids ? (size_t)count : 0};
}

static bool is_in(const struct threads *list, pid_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->ids[i] == id)
            return true;
    return false;
}

struct threads threads_note(rill_runtime *rt)
{
    struct threads known = threads_list();
    known.rt = rt;
    known.started = rill_runtime_threads(rt);
    return known;
}

/* The runtime counts a thread once it exists, so with its count read first, it covers no other. */
bool threads_are_known(const struct threads *known)
{
    if (!known->count)
        return false;
    size_t started = rill_runtime_threads(known->rt) - known->started, others = 0;
    struct threads now = threads_list();
    for (size_t i = 0; i < now.count; i++)
        others += !is_in(known, now.ids[i]);
    free(now.ids);
    return now.count > 0 && others <= started;
}

/* ---- Threads that were there before ---- */

static bool is_mpi_library(const char *path)
{
    static const char *const names[] = {"libmpi.",  "libmpich.", "libopen-pal.", "libopen-rte.",
                                        "libpmix.", "libucs.",   "libfabric.",   "mca_"};
    const char *file = basename(path);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!strncmp(file, names[i], strlen(names[i])))
            return true;
    return false;
}

/* MPI has no call that lists its threads. But glibc's record of a thread has the function that it
 * was started with, a little way after the list of robust mutexes, whose address the kernel gives.
 * So the thread is MPI's if that part points into MPI's libraries, and into no other code or data.
 * It is read as a file, because the thread may end meanwhile. */
static bool was_started_by_mpi(int memory, pid_t id)
{
    void *words[160], *robust_list;
    size_t size;
    if (syscall(SYS_get_robust_list, id, &robust_list, &size) ||
        pread(memory, words, sizeof words, (off_t)(uintptr_t)robust_list) != sizeof words)
        return false;
    bool points_into_mpi = false;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        Dl_info info;
        if (words[i] && dladdr(words[i], &info) &&
            !(points_into_mpi = is_mpi_library(info.dli_fname)))
            break;
    }
    return points_into_mpi;
}

bool threads_all_belong_to_mpi(void)
{
    struct threads now = threads_list();
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    bool are = now.count > 0;
    for (size_t i = 0; are && i < now.count; i++)
        are = now.ids[i] == gettid() || was_started_by_mpi(memory, now.ids[i]);
    if (memory >= 0)
        close(memory);
    free(now.ids);
    return are;
}
