/* Rill as one of the contenders that bench/model_peer.py describes. */
#include "bench/clock.h"
#include "bench/tensors/cases.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rill_runtime *rt;
static rill_scope *s;
static rill_program *model;
static rill_tensor **inputs, **outputs; /* the first has every set's */
static size_t n_inputs, n_sets;

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

static const char *within(const char *folder, const char *name)
{
    static char path[2048];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void read_inputs(const char *folder)
{
    rill_file *file = rill_file_open(within(folder, "inputs.npz"), NULL);
    n_inputs = rill_program_input_count(model);
    n_sets = rill_file_count(file) / n_inputs;
    inputs = calloc(n_sets * n_inputs + rill_program_output_count(model), sizeof(void *));
    if (!file || !inputs)
        errx(1, "cannot read the inputs");
    outputs = inputs + n_sets * n_inputs;
    for (size_t i = 0; i < n_sets * n_inputs; i++) {
        char name[256];
        snprintf(name, sizeof name, "%zu %s", i / n_inputs,
                 rill_program_input_name(model, i % n_inputs));
        check(rill_eval(inputs[i] = rill_retain(rill_file_load(s, file, name))));
    }
    rill_file_close(file);
}

static void run(size_t set)
{
    rill_scope_clear(s);
    check(rill_program_run(s, model, inputs + set * n_inputs, outputs));
    for (size_t i = 0; i < rill_program_output_count(model); i++)
        check(rill_eval(outputs[i]));
}

static double seconds_to_first_answer(const char *path, const char *folder)
{
    double start = now();
    rt = rill_runtime_new(NULL);
    if (!(s = rill_scope_new(rt)) || !(model = rill_onnx_load(rt, path, NULL)))
        errx(1, "%s", rill_last_error());
    double loading = now() - start;
    read_inputs(folder);
    start = now();
    run(0);
    return loading + now() - start;
}

static double seconds_per_round(double least)
{
    double start = now(), rounds = 0;
    do {
        for (size_t set = 0; set < n_sets; set++)
            run(set);
        rounds++;
    } while (now() - start < least);
    return (now() - start) / rounds;
}

static double peak_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256] = "";
    while (status && fgets(line, sizeof line, status) && strncmp(line, "VmHWM:", 6) != 0) {
    }
    if (!status || fclose(status))
        err(1, "cannot find the peak of memory");
    return 1024 * strtod(line + 6, NULL);
}

int main(void)
{
    char line[2100], path[1024], folder[1024];
    for (; fgets(line, sizeof line, stdin); fflush(stdout)) {
        if (!model && sscanf(line, "load %1023[^\t]\t%1023[^\n]", path, folder) == 2) {
            double seconds = seconds_to_first_answer(path, folder);
            check(rill_save(within(folder, "out.npy"), outputs[0]));
            printf("%g\n", seconds);
        } else if (!strncmp(line, "time ", 5)) {
            printf("%g\n", seconds_per_round(strtod(line + 5, NULL)));
        } else if (!strncmp(line, "peak", 4)) {
            printf("%g\n", peak_bytes());
        } else {
            printf("%g %g\n", most_bytes_per_second(rt), most_flops(rt));
        }
    }
    for (size_t i = 0; i < n_sets * n_inputs; i++)
        rill_release(inputs[i]);
    free((void *)inputs);
    rill_program_free(model);
    rill_scope_free(s);
    return rill_runtime_free(rt);
}
