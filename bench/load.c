/* usage: load FILE [map]. Prints the seconds until it is loaded and until it is summed, and
 * the sum. */
#include "bench/clock.h"

#include <rill/rill.h>

#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    rill_runtime *rt = rill_runtime_new(NULL);
    rill_scope *s = rill_scope_new(rt);
    double start = now(), sum;
    rill_file *file = rill_file_open(argv[1], RILL_FILE_OPTIONS(.map = argc > 2));
    rill_tensor *t = file ? rill_file_load(s, file, NULL) : NULL;
    double loaded = now();
    if (!t || rill_item(rill_sum(s, t, RILL_ALL_AXES, false), &sum))
        errx(1, "%s", rill_last_error());
    printf("%f %f %f\n", loaded - start, now() - start, sum);
    rill_file_close(file);
    rill_scope_free(s);
    return rill_runtime_free(rt);
}
