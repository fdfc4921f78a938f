/* usage: tasks-chain COUNT. Submits that many tasks on one datum, and prints its peak MiB. */
#include <rill/rill.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rill_status increment(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)arg;
    ++*(unsigned long *)buffers[0];
    return RILL_OK;
}

/* Unlike getrusage(), this does not count what the process held before its exec. */
static double peak_mib(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256] = "";
    while (status && strncmp(line, "VmHWM:", 6) != 0 && fgets(line, sizeof line, status)) {
    }
    if (status)
        fclose(status);
    return strtod(line + 6, NULL) / 1024;
}

int main(int argc, char **argv)
{
    unsigned long count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0, total = 0;
    rill_runtime *rt = rill_runtime_new(NULL);
    rill_group *group = rill_group_new(rt);
    rill_access access = {rill_data_wrap(rt, &total, sizeof total), RILL_READ_WRITE};
    /* A priority keeps the tasks from running as they are submitted, so that a queue builds up. */
    for (unsigned long i = 0; i < count; i++)
        rill_submit(group,
                    RILL_TASK(.cpu = increment, .access = &access, .n_access = 1, .priority = 1));
    rill_data_release(access.data);
    if (rill_group_free(group) || rill_runtime_free(rt) || total != count)
        errx(1, "counted %lu of %lu: %s", total, count, rill_last_error());
    printf("%g\n", peak_mib());
    return 0;
}
