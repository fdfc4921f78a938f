/* The setting is a scheduling policy, followed by "-1" to leave a core to the submitting thread. */
#include "bench/tasks/peer.h"

#include <err.h>
#include <starpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static starpu_data_handle_t *handles;
static void (*body)(const struct step *step);

void peer_start(int workers, const char *setting)
{
    static char policy[32];
    snprintf(policy, sizeof policy, "%.*s", (int)strcspn(setting, "-"), setting);
    setenv("STARPU_SILENT", "1", 1);
    setenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS", "1024", 1);
    setenv("STARPU_LIMIT_MIN_SUBMITTED_TASKS", "768", 1);
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.sched_policy_name = policy;
    conf.ncpus = workers > 1 && strchr(setting, '-') ? workers - 1 : workers;
    conf.ncuda = conf.nopencl = 0;
    if (starpu_init(&conf))
        errx(1, "StarPU did not start");
    starpu_pause(); /* its idle workers spin, which would slow the serial runs */
}

void peer_stop(void)
{
    starpu_resume();
    starpu_shutdown();
}

void peer_prepare(const struct workload *workload)
{
    starpu_resume();
    body = workload->run;
    handles = calloc(workload->n_data + 1, sizeof(starpu_data_handle_t));
    for (size_t i = 0; i < workload->n_data; i++)
        starpu_variable_data_register(&handles[i], STARPU_MAIN_RAM,
                                      (uintptr_t)(workload->data + i * workload->datum_bytes),
                                      workload->datum_bytes);
}

void peer_forget(const struct workload *workload)
{
    for (size_t i = 0; i < workload->n_data; i++)
        starpu_data_unregister(handles[i]);
    free(handles);
    starpu_pause();
}

static void run_step(void *buffers[], void *step)
{
    (void)buffers;
    body(step);
}

void peer_run(const struct workload *workload)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {run_step},
                                            .nbuffers = STARPU_VARIABLE_NBUFFERS};
    for (struct step *step = workload->steps; step < workload->steps + workload->n_steps; step++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &codelet;
        task->cl_arg = step;
        for (task->nbuffers = 0; task->nbuffers < step->n_reads; task->nbuffers++) {
            task->handles[task->nbuffers] = handles[step->reads[task->nbuffers]];
            task->modes[task->nbuffers] = STARPU_R;
        }
        if (step->target != NO_TARGET) {
            task->handles[task->nbuffers] = handles[step->target];
            task->modes[task->nbuffers++] = step->overwrites ? STARPU_W : STARPU_RW;
        }
        if (starpu_task_submit(task))
            errx(1, "StarPU refused a task");
    }
    starpu_task_wait_for_all();
}

long peer_fib(int n)
{
    errx(2, "fib(%d) needs tasks that wait for their children, which StarPU lacks", n);
}
