/* Programs that are slow on purpose, each with its mended twin, and some that are healthy. */
#ifndef BENCH_GALLERY_GALLERY_H
#define BENCH_GALLERY_GALLERY_H

#include <rill/rill.h>

struct exhibit {
    const char *name;
    void (*run)(bool is_mended); /* it calls begin() once it has warmed up */
    const char *kind;            /* of the first finding; NULL if it is healthy */
    const char *what, *advice;   /* words that the finding must have */
    bool uses_device;
    size_t separate_buffers, device_memory; /* the options */
};

/* Each ends with an entry that has no name. */
extern const struct exhibit task_exhibits[], loop_exhibits[], batch_exhibits[], tensor_exhibits[],
    device_exhibits[];

extern rill_runtime *rt;
extern rill_group *group;
extern rill_scope *s;

/* Start the clock, and the recording. */
void begin(void);

/* A count of steps: as it is given, or a tenth of that for a brief run. */
size_t steps(size_t count);

/* Exits on a failure. */
void check(rill_status status);

/* Arithmetic that takes about so many nanoseconds. */
uint64_t crunch(size_t nanoseconds);

void nap(size_t nanoseconds);

/* Submit a task that crunches. `named` may be NULL. */
void submit(const char *name, size_t nanoseconds, rill_data *named, uint32_t mode);

/* With a name, and zeros. It is released at the end. */
rill_data *datum(const char *name, size_t bytes);

/* The same crunching, as a parallel loop. */
void crunch_in_parallel(size_t nanoseconds);

/* Of float32, computed. */
rill_tensor *noise(rill_shape shape);

#define US ((size_t)1000)
#define MS ((size_t)1000000)

#endif
