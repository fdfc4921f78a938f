/* What each task runtime implements to be measured. main.c does the timing and the checking. */
#ifndef BENCH_TASKS_PEER_H
#define BENCH_TASKS_PEER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_READS = 3, NO_TARGET = -1 };

/* One task: it reads some data, and updates or overwrites at most one. No datum appears twice. */
struct step {
    int32_t target, reads[MOST_READS];
    uint8_t n_reads;
    bool overwrites;
};

struct workload {
    size_t n_steps, n_data, datum_bytes;
    struct step *steps;
    char *data; /* the data, one after another */
    /* A task's body. */
    void (*run)(const struct step *step);
    size_t wave; /* if it is not 0, each so many steps in a row could be one parallel loop */
};

/* The edges that order the steps, for runtimes that cannot infer them. Working them out is not
 * timed. Step i comes after earlier[first[i]] to earlier[first[i + 1] - 1]. */
struct edges {
    size_t *first;
    uint32_t *earlier;
};
struct edges workload_edges(const struct workload *workload);

/* `setting` picks among a runtime's ways of working; the driver tries each. */
void peer_start(int workers, const char *setting);
void peer_stop(void);

/* Registering data, or recording a graph that is to be replayed, which is not timed. */
void peer_prepare(const struct workload *workload);
void peer_forget(const struct workload *workload);

/* Submit every step and wait for them. */
void peer_run(const struct workload *workload);

/* With a task for each call, and no cut-off. */
long peer_fib(int n);

#ifdef __cplusplus
}
#endif
#endif
