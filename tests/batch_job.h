/* The job that the batch tests run: item N is a line of N % 7 + 1 bytes, found by position, and its
 * result is the line "N*N". */
#ifndef TESTS_BATCH_JOB_H
#define TESTS_BATCH_JOB_H

#include "tests/shell.h"

enum { READ, COMPUTE, WRITE, MOST = 4096 };

extern struct job {
    uint64_t length;
    uint64_t fails[3];  /* in each stage, every Nth item does */
    size_t fail_tries;  /* and only this many times, if it is not 0 */
    uint64_t cancel_at; /* the number of calls of any stage */
    double nap_ms;      /* at most */
    size_t bytes[2];    /* of an item, once read and once computed */
    struct gate *gate;  /* before each write */
    int side_file;      /* to write to, if there is no output */

    atomic_int calls, reads, computes, held, most_held, in_stage[3], writes[MOST], failures;
    rill_batch_progress progress;
    char messages[3][256];
} job;

/* Start afresh, and name the scratch files `output` and `state`. */
void set_job(struct job settings);
#define JOB(...) set_job((struct job){__VA_ARGS__})
extern char output[256], state[256];

/* Give the batch the job's functions. */
const rill_batch *with_the_job(rill_batch *batch);
#define BATCH(...) with_the_job(&(rill_batch){.size = sizeof(rill_batch), __VA_ARGS__})
#define TO_FILE .output = output, .header = "#\n", .header_size = 2

rill_stage_fn compute_item;

/* In `group`. It must release every item. */
rill_status run_job(const rill_batch *batch);
#define RUN(...) run_job(BATCH(__VA_ARGS__))

/* Whether the item fails however often it is tried. */
bool is_bad(uint64_t index);

/* Each result once, and a dash for each failure. */
void expect_output(bool ordered);

void expect_file(const char *path, const char *text);

/* Work in the scratch folder, and go back. scratch() and run() need the latter. */
void go_to_scratch(void);
void leave_scratch(void);

/* run() from there. It must succeed. */
#define SHELL(...) \
    (leave_scratch(), EXPECT_THAT(!run(__VA_ARGS__), "%s%s", out, errors), go_to_scratch())

#endif
