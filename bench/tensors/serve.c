/* Rill as one of the contenders that bench/contender.py describes. */
#include "bench/clock.h"
#include "bench/tensors/cases.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 127 };

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

static rill_tensor *load(rill_scope *s, const char *folder, size_t index, char view)
{
    char path[1100];
    snprintf(path, sizeof path, "%s/%zu.npy", folder, index);
    rill_file *file = rill_file_open(path, NULL);
    rill_tensor *t = rill_file_load(s, file, NULL);
    rill_file_close(file);
    return view == 'T'   ? rill_matrix_transpose(s, t)
           : view == 'S' ? rill_slice(s, t, -1, RILL_OPEN, RILL_OPEN, 2)
                         : t;
}

static double seconds_per_call(rill_scope *s, case_fn *run, rill_tensor *in[], double least)
{
    double start = now(), passed = 0;
    size_t calls = 0;
    while (passed < least) {
        size_t n = calls / 4 + 1;
        for (size_t i = 0; i < n; i++) {
            check(rill_eval(run(s, in)));
            rill_scope_clear(s);
        }
        calls += n;
        passed = now() - start;
    }
    return passed / (double)calls;
}

int main(void)
{
    rill_runtime *rt = rill_runtime_new(NULL);
    rill_scope *s = rill_scope_new(rt);
    rill_tensor *in[MOST_INPUTS] = {0};
    case_fn *run = NULL;
    char line[1300], name[32], views[MOST_INPUTS + 1], folder[1024], path[1100];
    for (; fgets(line, sizeof line, stdin); fflush(stdout)) {
        if (sscanf(line, "load %31s %127s %1023[^\n]", name, views, folder) == 3) {
            case_end();
            for (size_t i = 0; i < MOST_INPUTS; i++) {
                rill_release(in[i]);
                in[i] = i < strlen(views) ? rill_retain(load(s, folder, i, views[i])) : NULL;
            }
            if (!(run = case_named(name)))
                errx(1, "there is no case called %s", name);
            snprintf(path, sizeof path, "%s/out.npy", folder);
            check(rill_save(path, run(s, in)));
            rill_scope_clear(s);
            puts("ready");
        } else if (run && !strncmp(line, "time ", 5)) {
            printf("%g\n", seconds_per_call(s, run, in, strtod(line + 5, NULL)));
        } else {
            printf("%g %g\n", most_bytes_per_second(rt), most_flops(rt));
        }
    }
    case_end();
    for (size_t i = 0; i < MOST_INPUTS; i++)
        rill_release(in[i]);
    rill_scope_free(s);
    return rill_runtime_free(rt);
}
