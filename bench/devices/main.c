/* The driver: it alternates the contenders of each case, and prints a Markdown table. It is in C so
 * that it runs from the bundle, on machines without Python. */
#include "bench/devices/bench.h"

#include <rill/rill.h>

#include <err.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "usage: run [DEVICE] [--rounds N] [--only TEXT]\n"
    "Time Rill beside plain OpenCL on DEVICE (default: the first GPU, or opencl:0).\n"
    "  --rounds N   take medians of N alternating rounds (default 5)\n"
    "  --only TEXT  run only the cases whose names contain TEXT\n";

enum { MOST_CONTENDERS = 4, MOST_ROUNDS = 99 };
enum { FIGURE = 9 }; /* the descriptor on which a contender gives its time */

enum role {
    OURS,
    PEER,     /* has a row of its own */
    COPY,     /* measures the bandwidth, and has no row */
    ONE_OF,   /* the fastest of these makes one row */
    TOGETHER, /* their summed rate makes one row */
};

struct contender {
    contender_fn *measure;
    enum role role;
    const char *name, *goal, *setting;
};

/* clang-format off */
#define BANDWIDTH {plain_copy, COPY, "copy"}
#define CUBLAS {cublas_matmul, PEER, "cuBLAS, no TF32", "0.8"}
#define PLACED(measure)                                                          \
    {{measure, OURS, .setting = "auto"}, {measure, ONE_OF, "cpu", "0.9", "cpu"}, \
     {measure, ONE_OF, "the device", "0.9"}}
/* clang-format on */

static const struct benchmark {
    const char *name;
    size_t size;
    double passes; /* over ELEMENTS floats, reading or writing */
    struct contender contenders[MOST_CONTENDERS];
} cases[] = {
    {"matmul 1024",
     1024,
     0,
     {{ours_matmul},
      {plain_matmul, PEER, "CLBlast, same parameters", "0.95", "same"},
      {plain_matmul, PEER, "CLBlast, untuned", "2.5 on PoCL"},
      CUBLAS}},
    {"matmul 4096", 4096, 0, {CUBLAS, {ours_matmul}}},
    {"map, 16M", 0, 4, {{ours_map}, {plain_map, PEER, "hand-written", "0.9"}, BANDWIDTH}},
    {"sum, 16M", 0, 1, {{ours_sum}, {plain_sum, PEER, "hand-written", "0.9"}, BANDWIDTH}},
    {"softmax, 4096 x 4096",
     0,
     2,
     {{ours_softmax}, {plain_softmax, PEER, "hand-written", "0.9"}, BANDWIDTH}},
    {"chain of 1,000 tasks", 0, 0, {{ours_tasks}, {plain_chain, PEER, "raw enqueues", "0.5"}}},
    {"chain of 1,000 ops", 0, 0, {{ours_ops}, {plain_chain, PEER, "raw enqueues", "0.8"}}},
    {"auto, 1,000 tiny ops", 0, 0, PLACED(ours_ops)},
    {"auto, matmul 1024", 1024, 0, PLACED(ours_matmul)},
    {"auto, map of 16M", 0, 0, PLACED(ours_map)},
    {"auto, 200 tasks on two simulated devices",
     200,
     0,
     {{ours_naps, OURS, .setting = "auto"},
      {ours_naps, TOGETHER, "their summed rate", "0.85", "sleep:0"},
      {ours_naps, TOGETHER, "their summed rate", "0.85", "sleep:1"}}},
};

static char device[64];
static bool failed;

/* In a new process. NaN if it fails, and 0 if the machine lacks it. */
static double spawn(const struct benchmark *benchmark, size_t contender)
{
    char which[32], figure[64] = "";
    snprintf(which, sizeof which, "%zu", (size_t)(benchmark - cases) * MOST_CONTENDERS + contender);
    int ends[2], status;
    pid_t child;
    posix_spawn_file_actions_t actions;
    if (pipe(ends) || posix_spawn_file_actions_init(&actions) ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], FIGURE) ||
        posix_spawn(&child, "/proc/self/exe", &actions, NULL,
                    (char *[]){"run", "--contender", which, device, NULL}, environ))
        errx(1, "cannot start a contender");
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    bool told = read(ends[0], figure, sizeof figure - 1) > 0;
    close(ends[0]);
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == UNAVAILABLE)
        return 0;
    failed |= status || !told;
    return status || !told ? NAN : strtod(figure, NULL);
}

static int contend(size_t which, const char *name)
{
    const struct benchmark *benchmark = &cases[which / MOST_CONTENDERS % COUNT_OF(cases)];
    const struct contender *contender = &benchmark->contenders[which % MOST_CONTENDERS];
    struct job job = {name, contender->setting, benchmark->size};
    dup2(STDERR_FILENO, STDOUT_FILENO); /* CLBlast prints its errors */
    return !contender->measure || dprintf(FIGURE, "%.9g", contender->measure(&job)) < 0;
}

/* Medians, over rounds that reverse their order. False if the first contender is unavailable. */
static bool alternate(const struct benchmark *benchmark, size_t count, size_t rounds,
                      double medians[MOST_CONTENDERS])
{
    double figures[MOST_CONTENDERS][MOST_ROUNDS];
    bool out[MOST_CONTENDERS] = {false};
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            size_t i = round % 2 ? count - 1 - turn : turn;
            if (!out[i])
                out[i] = !((medians[i] = figures[i][round] = spawn(benchmark, i)) > 0);
            if (medians[0] == 0)
                return false;
        }
    }
    for (size_t i = 0; i < count; i++)
        medians[i] = out[i] ? medians[i] : median(figures[i], rounds);
    return true;
}

static void print_row(const struct benchmark *benchmark, const struct contender *peer, double ours,
                      double theirs, double copy)
{
    printf("| %s | %s | ", benchmark->name, peer->name);
    if (isnan(ours) || isnan(theirs))
        printf("%s | %s | | %s |", isnan(ours) ? "failed" : "", isnan(theirs) ? "failed" : "",
               peer->goal);
    else
        printf("%.3f | %.3f | %.2f | %s |", ours * 1e3, theirs * 1e3, theirs / ours, peer->goal);
    if (copy > 0 && ours > 0)
        printf(" %.0f%% of %.1f GB/s", 100 * benchmark->passes / ours / (2 / copy),
               2e-9 * ELEMENTS * sizeof(float) / copy);
    puts(" |");
}

static void compare(const struct benchmark *benchmark, size_t rounds)
{
    const struct contender *all = benchmark->contenders;
    size_t count = 0;
    while (count < MOST_CONTENDERS && all[count].measure)
        count++;
    double times[MOST_CONTENDERS] = {0}, ours = NAN, copy = 0;
    if (!alternate(benchmark, count, rounds, times))
        return;
    for (size_t i = 0; i < count; i++) {
        ours = all[i].role == OURS ? times[i] : ours;
        copy = all[i].role == COPY ? times[i] : copy;
    }
    for (size_t i = 0; i < count; i++)
        if (all[i].role == PEER && times[i] != 0)
            print_row(benchmark, &all[i], ours, times[i], copy);
    if (all[1].role == ONE_OF) {
        size_t best = isnan(times[2]) || times[2] < times[1] ? 2 : 1;
        print_row(benchmark, &all[best], ours, times[best], 0);
    } else if (all[1].role == TOGETHER) {
        print_row(benchmark, &all[1], ours, 1 / (1 / times[1] + 1 / times[2]), 0);
    }
    fflush(stdout);
}

/* Forcing OpenBLAS's kernel would slow the CPU, and Rill's own settings would change the job. */
static void clear_settings(void)
{
    for (char **entry = environ; *entry;) {
        char name[64];
        bool ours = !strncmp(*entry, "RILL_", 5) || !strncmp(*entry, "OPENBLAS_", 9);
        if (ours && sscanf(*entry, "%63[^=]", name) == 1 && getenv(name) &&
            strcmp(name, "RILL_CACHE") != 0 && !unsetenv(name))
            entry = environ;
        else
            entry++;
    }
}

static void introduce(const char *name, size_t rounds)
{
    rill_runtime *rt = rill_runtime_new(NULL);
    size_t gpus = 0;
    if (!name)
        name = !rill_device_count(rt, "gpu", &gpus) && gpus ? "gpu:0" : "opencl:0";
    const rill_device *found = rt ? rill_device_find(rt, name) : NULL;
    if (!found)
        errx(1, "%s", rill_last_error());
    snprintf(device, sizeof device, "%s", rill_device_name(found));
    if (strncmp(device, "opencl:", strlen("opencl:")) != 0)
        errx(2, "%s is not an OpenCL device", name);
    printf("%s: %s\n\ncpu: %s\n\n", device, rill_device_description(found),
           rill_device_description(rill_device_find(rt, "cpu")));
    printf("Medians of %zu rounds. A speed above 1 means that Rill is faster. The map is "
           "`tanh(a*b + c) * 0.5 + a`.\n\n"
           "| Case | Against | Rill, ms | Theirs, ms | Speed | Goal | Rill's share of copy "
           "bandwidth |\n"
           "|---|---|---|---|---|---|---|\n",
           rounds);
    fflush(stdout);
    rill_runtime_free(rt);
}

int main(int argc, char **argv)
{
    if (argc == 4 && !strcmp(argv[1], "--contender"))
        return contend(strtoul(argv[2], NULL, 10), argv[3]);
    const char *name = NULL, *only = "";
    size_t rounds = 5;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--help"))
            return fputs(usage, stdout) < 0;
        if (!strcmp(argv[i], "--rounds") && i + 1 < argc)
            rounds = strtoul(argv[++i], NULL, 10);
        else if (!strcmp(argv[i], "--only") && i + 1 < argc)
            only = argv[++i];
        else if (name || *argv[i] == '-')
            errx(2, "unknown argument \"%s\"; try --help", argv[i]);
        else
            name = argv[i];
    }
    if (rounds < 1 || rounds > MOST_ROUNDS)
        errx(2, "--rounds needs a number from 1 to %d", MOST_ROUNDS);
    clear_settings();
    introduce(name, rounds);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (strstr(cases[i].name, only))
            compare(&cases[i], rounds);
    return failed;
}
