/* usage: tests/run [--full | --soak | --once] [--need-all], from the top of the build tree.
 *
 * --once runs only the first variant of each test.
 * --need-all fails instead of skipping when OpenCL, MPI, libsndfile or the data set is missing.
 * TEST_OPENCL=no skips the OpenCL tests, and TEST_DEVICE runs them on another device than opencl:0.
 * TEST_TOPOLOGIES names a folder of hwloc XML files to try, and TEST_FILES one of tensor files.
 * TEST_MPIEXEC replaces mpiexec.
 */
#include "tests/test.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

const char *test_device;
bool test_full;

static struct entry {
    const TTest *test;
    int variants;
    unsigned needs;
} entries[4096];
static size_t n_entries;

void test_enrol(const TTest *test, int variants, unsigned needs)
{
    if (n_entries + 2 > COUNT_OF(entries))
        abort();
    if (needs & ON_EACH_DEVICE)
        entries[n_entries++] = (struct entry){test, variants, needs & ~(unsigned)ON_EACH_DEVICE};
    entries[n_entries++] =
        (struct entry){test, variants, needs | (needs & ON_EACH_DEVICE ? NEEDS_OPENCL : 0)};
}

void test_give_up(const char *file, int line, const char *text)
{
    _ck_assert_failed(file, line, "", "%s", text);
}

static const char *opencl_device(void)
{
    const char *name = getenv("TEST_DEVICE");
    return name && *name ? name : "opencl:0";
}

/* In a child, because OpenCL does not survive the forks that follow. */
static bool opencl_works(const char *driver)
{
    pid_t child = fork();
    if (child == 0) {
        rt = rill_runtime_new(RILL_OPTIONS(.device = opencl_device(), .workers = 1));
        _exit(!rt ||
              !strstr(rill_device_description(rill_device_find(rt, opencl_device())), driver));
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

/* In a container, root may be the only user that there is. */
static bool can_change_users(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(geteuid() || setgroups(0, NULL) || setgid(1001) || setuid(1001));
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool is_unsupported(const char *attribute)
{
    return getxattr("tests", attribute, NULL, 0) < 0 && errno != ENODATA;
}

static bool can_mount(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!mount_privately("tests", "/sys/fs/cgroup"));
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static struct lack {
    unsigned need;
    bool lacking;
    const char *why;
    int skipped;
} lacks[] = {
    {NEEDS_OPENCL, false, "OpenCL is turned off, not built, or has no device"},
    {NEEDS_DATASET, false, "dataset-fashion-mnist is not installed"},
    {FULL_ONLY, false, "they are large; make check-full runs them"},
    {NOT_SANITIZED, SANITIZED, "they measure or fork the process, which a sanitizer upsets"},
    {NEEDS_TOPOLOGIES, false, "TEST_TOPOLOGIES names no folder of hwloc XML files"},
    {NEEDS_FILES, false, "TEST_FILES names no folder of reference tensor files"},
    {NEEDS_MPI, false, "librill-mpi is not built"},
    {NEEDS_ROOT, false, "they act as several users, which only root can"},
    {NEEDS_ACLS, false, "the build's file system has no ACLs or extended attributes"},
    {NEEDS_MOUNTS, false, "this process may not have mounts of its own"},
    {NEEDS_GRAPHVIZ, false, "Graphviz is not installed"},
    {NEEDS_POCL, false, "they use PoCL's own settings, and the device has another driver"},
    {NEEDS_MEMORY_POLICY, false, "this process may not set a memory policy"},
    {NEEDS_SNDFILE, false, "examples/mel is not built; it needs libsndfile"},
};

static void on_opencl(void)
{
    test_device = opencl_device();
}

static char *suite_name(const TTest *test)
{
    const char *file = strrchr(test->file, '/') + 1;
    return strndup(file, strlen(file) - strlen("_test.c"));
}

static bool is_skipped(const struct entry *entry)
{
    for (struct lack *lack = lacks; lack < lacks + COUNT_OF(lacks); lack++) {
        if (entry->needs & lack->need && lack->lacking) {
            lack->skipped += entry->variants;
            return true;
        }
    }
    return false;
}

static void add_tests(SRunner *runner, char *names[], bool soak, bool once)
{
    Suite *suite = NULL;
    for (size_t i = 0; i < n_entries; i++) {
        const struct entry *entry = &entries[i];
        names[i] = suite_name(entry->test);
        if (i == 0 || strcmp(names[i], names[i - 1]) != 0)
            srunner_add_suite(runner, suite = suite_create(names[i]));
        if (soak != !!(entry->needs & SOAK_ONLY) || is_skipped(entry))
            continue;
        TCase *tcase = tcase_create(entry->test->name);
        tcase_add_checked_fixture(tcase, test_set_up, test_tear_down);
        if (entry->needs & NEEDS_OPENCL)
            tcase_add_checked_fixture(tcase, on_opencl, NULL);
        tcase_set_timeout(tcase, soak || test_full                           ? 3600
                                 : entry->needs & (NEEDS_OPENCL | NEEDS_MPI) ? 400
                                                                             : 120);
        tcase_add_loop_test(tcase, entry->test, 0, once ? 1 : entry->variants);
        suite_add_tcase(suite, tcase);
    }
}

static bool has_flag(char **argv, const char *flag)
{
    while (*argv && strcmp(*argv, flag) != 0)
        argv++;
    return *argv != NULL;
}

int main(int argc UNUSED, char **argv)
{
    static const char *const settings[] = {"RILL_WORKERS", "RILL_DEVICE",       "RILL_TRACE",
                                           "RILL_MEMORY",  "RILL_STRICT",       "RILL_CHECK",
                                           "RILL_ISA",     "RILL_DEVICE_MEMORY"};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        unsetenv(settings[i]);
    char cache[PATH_MAX];
    snprintf(cache, sizeof cache, "%s/tests/cache", getcwd((char[PATH_MAX / 2]){0}, PATH_MAX / 2));
    setenv("RILL_CACHE", cache, 0);
    setenv("RILL_SANITIZE", "off", 0); /* a sanitized build tests the pool, and not the heap */
    setenv("RILL_PLUGIN_PATH", ".libs:tests/.libs:examples/.libs", 1);
    const char *opencl = getenv("TEST_OPENCL"), *topologies = getenv("TEST_TOPOLOGIES");
    test_full = has_flag(argv, "--full");
    lacks[0].lacking = (opencl && !strcmp(opencl, "no")) || !opencl_works("");
    lacks[1].lacking = access("/usr/share/datasets/fashion-mnist", R_OK);
    lacks[2].lacking = !test_full;
    lacks[4].lacking = !topologies || access(topologies, R_OK);

    const char *files = getenv("TEST_FILES");
    lacks[5].lacking = !files || access(files, R_OK);
    lacks[6].lacking = access("tests/mpi/ranks", X_OK);
    lacks[7].lacking = !can_change_users();
    lacks[8].lacking = is_unsupported("system.posix_acl_access") || is_unsupported("user.rill");
    lacks[9].lacking = !can_mount();
    lacks[10].lacking = access("/usr/bin/dot", X_OK);
    lacks[11].lacking = lacks[0].lacking || !opencl_works("Portable Computing Language");
    lacks[12].lacking = syscall(SYS_get_mempolicy, NULL, NULL, 0, NULL, 0) != 0;
    lacks[13].lacking = access("examples/mel", X_OK);

    char *names[COUNT_OF(entries)];
    SRunner *runner = srunner_create(NULL);
    add_tests(runner, names, has_flag(argv, "--soak"), has_flag(argv, "--once"));
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner), passed = srunner_ntests_run(runner) - failed;
    srunner_free(runner);
    for (size_t i = 0; i < n_entries; i++)
        free(names[i]);

    for (const struct lack *lack = lacks; lack < lacks + COUNT_OF(lacks); lack++) {
        bool needed = has_flag(argv, "--need-all") &&
                      lack->need & (NEEDS_OPENCL | NEEDS_DATASET | NEEDS_MPI | NEEDS_SNDFILE);
        if (lack->skipped)
            printf("%d %s: %s\n", lack->skipped, needed ? "could not run" : "skipped", lack->why);
        failed += needed ? lack->skipped : 0;
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed || !passed;
}
