/* usage: run                                  lists the exhibits
 *        run NAME slow|mended full|brief [TRACE]   runs one, and prints its seconds */
#include "bench/clock.h"
#include "bench/gallery/gallery.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DATA = 256 };

rill_runtime *rt;
rill_group *group;
rill_scope *s;

static const char *trace;
static bool is_brief;
static double start;
static rill_data *data[MOST_DATA];
static size_t n_data;

void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

void begin(void)
{
    check(rill_wait(group));
    if (trace)
        check(rill_trace_start(rt, trace));
    start = now();
}

size_t steps(size_t count)
{
    return is_brief ? count / 10 : count;
}

uint64_t crunch(size_t nanoseconds)
{
    uint64_t x = nanoseconds;
    for (size_t i = 0; i < nanoseconds; i++) {
        x = x * UINT64_C(6364136223846793005) + 1;
        __asm__ volatile("" : "+r"(x));
    }
    return x;
}

void nap(size_t nanoseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)nanoseconds}, NULL);
}

static rill_status crunch_task(rill_call *call, void *const buffers[], void *nanoseconds)
{
    (void)call, (void)buffers;
    crunch(*(size_t *)nanoseconds);
    return RILL_OK;
}

void submit(const char *name, size_t nanoseconds, rill_data *named, uint32_t mode)
{
    check(rill_submit(group,
                      RILL_TASK(.name = name, .cpu = crunch_task, .arg = &nanoseconds,
                                .arg_size = sizeof nanoseconds,
                                .access = &(rill_access){named, mode}, .n_access = named != NULL)));
}

rill_data *datum(const char *name, size_t bytes)
{
    void *zeros = calloc(bytes, 1);
    rill_data *made =
        zeros && n_data < MOST_DATA ? rill_data_adopt(rt, zeros, bytes, free, zeros) : NULL;
    if (!made)
        errx(1, "cannot make a datum");
    check(rill_data_set_name(made, name));
    return data[n_data++] = made;
}

static rill_status crunch_range(size_t first, size_t end, void *unused)
{
    (void)unused;
    crunch((end - first) * US);
    return RILL_OK;
}

void crunch_in_parallel(size_t nanoseconds)
{
    check(rill_parallel_for(rt, nanoseconds / US, 0, crunch_range, NULL));
}

rill_tensor *noise(rill_shape shape)
{
    rill_tensor *x = rill_random_uniform(s, &(rill_random){1}, RILL_FLOAT32, shape);
    check(rill_eval(x));
    return x;
}

static int run(const struct exhibit *e, bool is_mended)
{
    rt = rill_runtime_new(
        RILL_OPTIONS(.separate_buffers = e->separate_buffers, .device_memory = e->device_memory));
    if (!rt)
        errx(1, "%s", rill_last_error());
    group = rill_group_new(rt);
    s = rill_scope_new(rt);
    if (e->uses_device)
        check(rill_scope_set_device(s, rill_device_find(rt, "opencl:0")));
    crunch_in_parallel(40 * MS); /* until the kernel has moved this thread off a worker's CPU */
    e->run(is_mended);
    check(rill_group_free(group));
    printf("%g\n", now() - start);
    check(rill_trace_stop(rt));
    rill_scope_free(s);
    while (n_data)
        rill_data_release(data[--n_data]);
    check(rill_runtime_free(rt));
    return 0;
}

int main(int argc, char **argv)
{
    static const struct exhibit *const rooms[] = {task_exhibits,   loop_exhibits,   batch_exhibits,
                                                  tensor_exhibits, device_exhibits, NULL};
    is_brief = argc > 3 && !strcmp(argv[3], "brief");
    trace = argc > 4 ? argv[4] : NULL;
    for (const struct exhibit *const *room = rooms; *room; room++) {
        for (const struct exhibit *e = *room; e->name; e++) {
            if (argc == 1 && e->kind)
                printf("%s\t%s\t%s\t%s\n", e->name, e->kind, e->what, e->advice);
            else if (argc == 1)
                printf("%s\n", e->name);
            else if (argc > 3 && !strcmp(argv[1], e->name))
                return run(e, !strcmp(argv[2], "mended"));
        }
    }
    if (argc > 1)
        errx(2, "usage: run [NAME slow|mended full|brief [TRACE]]");
    return 0;
}
