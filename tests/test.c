#include "tests/test.h"

#include <dlfcn.h>
#include <ftw.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mount.h>
#include <unistd.h>

const size_t worker_counts[4] = {1, 2, 3, 16};
rill_runtime *rt;
rill_group *group;
rill_scope *s;

void test_fail(const char *file, int line, const char *format, ...)
{
    char text[2000];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    test_give_up(file, line, text);
    abort();
}

void expect_equal(long double actual, long double expected, const char *what, const char *file,
                  int line)
{
    if (actual != expected)
        test_fail(file, line, "%s is %.20Lg, not %.20Lg", what, actual, expected);
}

void expect_status(rill_status actual, rill_status expected, const char *text, const char *file,
                   int line)
{
    if (actual != expected || (expected && !strstr(rill_last_error(), text)))
        test_fail(file, line, "got status %d \"%s\"; expected %d \"%s\"", (int)actual,
                  actual ? rill_last_error() : "", (int)expected, text);
}

/* ---- The fixture ---- */

static rill_data *kept[4096];
static size_t n_kept;
static char folder[64];

size_t workers_for(int variant)
{
    if (variant + 1 == COUNT_OF(worker_counts))
        setenv("HWLOC_SYNTHETIC", "l3:2 core:8 pu:1", 1);
    return worker_counts[variant];
}

void start(const rill_options *options)
{
    rt = rill_runtime_new(options);
    EXPECT_THAT(rt, "%s", rill_last_error());
    group = rill_group_new(rt);
    s = rill_scope_new(rt);
}

void stop(void)
{
    rill_scope_free(s);
    OK(rill_group_free(group));
    while (n_kept > 0)
        rill_data_release(kept[--n_kept]);
    OK(rill_runtime_free(rt));
    rt = NULL, group = NULL, s = NULL;
}

static rill_data *keep(rill_data *data)
{
    EXPECT_THAT(data && n_kept < COUNT_OF(kept), "%s", rill_last_error());
    return kept[n_kept++] = data;
}

rill_data *wrap(void *host, size_t bytes)
{
    return keep(rill_data_wrap(rt, host, bytes));
}

rill_data *fresh(size_t bytes)
{
    return keep(rill_data_new(rt, bytes));
}

void test_set_up(void)
{
    test_device = "cpu";
}

static int remove_entry(const char *path, const struct stat *info UNUSED, int type UNUSED,
                        struct FTW *where UNUSED)
{
    return remove(path);
}

void test_tear_down(void)
{
    stop();
    if (*folder)
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    *folder = '\0';
}

/* ---- Tasks ---- */

#define SHARED_TASK(name) \
    rill_status name(rill_call *call UNUSED, void *const buffers[] UNUSED, void *arg UNUSED)

SHARED_TASK(increment)
{
    CELL(0)++;
    return RILL_OK;
}

SHARED_TASK(set_to_seven)
{
    CELL(0) = 7;
    return RILL_OK;
}

SHARED_TASK(copy_cell)
{
    CELL(0) = CELL(1);
    return RILL_OK;
}

SHARED_TASK(count_call)
{
    atomic_fetch_add((atomic_int *)arg, 1);
    return RILL_OK;
}

SHARED_TASK(go_wrong)
{
    return rill_fail(RILL_ERR_IO, "the disk is on fire");
}

SHARED_TASK(pass_gate)
{
    struct gate *gate = arg;
    atomic_fetch_add(&gate->arrived, 1);
    while (!atomic_load(&gate->open))
        sleep_ms(0.1);
    return RILL_OK;
}

/* If it never happens, Check's timeout fails the test. */
void await_count(atomic_int *count, int wanted)
{
    while (atomic_load(count) < wanted)
        sched_yield();
}

void sleep_ms(double milliseconds)
{
    int64_t length = (int64_t)(milliseconds * MILLISECOND);
    nanosleep(&(struct timespec){length / SECOND, length % SECOND}, NULL);
}

int64_t read_cell(rill_data *data)
{
    int64_t value = 0;
    OK(rill_data_read(data, &value, sizeof value));
    return value;
}

/* ---- The rest ---- */

uint64_t random_next(uint64_t *state)
{
    uint64_t x = *state += 0x9e3779b97f4a7c15;
    for (int round = 0; round < 2; round++)
        x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
    return x ^ x >> 32;
}

const char *scratch(const char *name)
{
    static char paths[16][256];
    static size_t next;
    if (!*folder) {
        snprintf(folder, sizeof folder, "tests/scratch-XXXXXX");
        EXPECT(mkdtemp(folder));
    }
    char *path = paths[next++ % COUNT_OF(paths)];
    snprintf(path, sizeof *paths, "%s/%s", folder, name);
    return path;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    EXPECT_THAT(file && fwrite(bytes, 1, size, file) == size && !fclose(file), "cannot write %s",
                path);
}

char *read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    char *text, piece[4096];
    size_t size;
    FILE *copy = open_memstream(&text, &size);
    for (size_t n; (n = fread(piece, 1, sizeof piece, file));)
        fwrite(piece, 1, n, copy);
    fclose(copy);
    fclose(file);
    return text;
}

double peak_memory_mib(void)
{
    char *status = read_file("/proc/self/status"), *line = strstr(status, "VmHWM:");
    double kib = strtod(line + strlen("VmHWM:"), NULL);
    free(status);
    return kib / 1024;
}

bool mount_privately(const char *source, const char *target)
{
    return (!unshare(CLONE_NEWNS) || !unshare(CLONE_NEWUSER | CLONE_NEWNS)) &&
           !mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) &&
           !mount(source, target, "none", MS_BIND, NULL);
}

void *load_shim(const char *name)
{
    char text[64];
    snprintf(text, sizeof text, "tests/.libs/%s-shim.so", name);
    void *library = dlopen(text, RTLD_NOW | RTLD_GLOBAL);
    EXPECT_THAT(library, "%s", dlerror());
    snprintf(text, sizeof text, "%s_shim", name);
    return dlsym(library, text);
}
