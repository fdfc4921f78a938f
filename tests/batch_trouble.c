#include "tests/batch_trouble.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int changes_until_kill, writes_until_full;
static atomic_bool is_full;
int seconds_ahead;

static void count_change(void)
{
    if (changes_until_kill && !--changes_until_kill)
        raise(SIGKILL);
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */
#define WRAPPER(Result, name, parameters) \
    Result __real_##name parameters;      \
    Result __wrap_##name parameters;      \
    Result __wrap_##name parameters
#define KILL_POINT(name, parameters, arguments) \
    WRAPPER(int, name, parameters)              \
    {                                           \
        count_change();                         \
        return __real_##name arguments;         \
    }
KILL_POINT(ftruncate, (int file, off_t size), (file, size))
KILL_POINT(rename, (const char *from, const char *to), (from, to))
KILL_POINT(unlink, (const char *path), (path))

WRAPPER(ssize_t, write, (int file, const void *bytes, size_t size))
{
    count_change();
    if (is_full) {
        errno = ENOSPC;
        return -1;
    }
    if (writes_until_full && !--writes_until_full) {
        is_full = true;
        size /= 2;
    }
    return __real_write(file, bytes, size);
}

WRAPPER(time_t, time, (time_t * copy))
{
    time_t now = __real_time(NULL) + seconds_ahead;
    return copy ? *copy = now : now;
}
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

void fill_disk_at(int write)
{
    is_full = false;
    writes_until_full = write;
}

bool is_killed_at(int change, size_t workers, rill_status (*work)(const rill_batch *batch),
                  const rill_batch *batch)
{
    pid_t child = fork();
    if (child == 0) {
        start(RILL_OPTIONS(.workers = workers));
        changes_until_kill = change;
        work(batch);
        _exit(0);
    }
    int status;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child);
    EXPECT(WIFEXITED(status) ? status == 0 : WTERMSIG(status) == SIGKILL);
    return !WIFEXITED(status);
}
