/* usage: load FILE [copy]. Prints the seconds that loading and summing it take, and the sum. */
#include "bench/clock.h"

#include <rill/rill.h>

#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    rill_runtime *rt = rill_runtime_new(NULL);
    rill_scope *s = rill_scope_new(rt);
    double start = now(), sum;
    rill_file *file = rill_file_open(argv[1], RILL_FILE_OPTIONS(.copy = argc > 2));
    if (!file || rill_item(rill_sum(s, rill_file_load(s, file, NULL), RILL_ALL_AXES, false), &sum))
        errx(1, "%s", rill_last_error());
    printf("%f %f\n", now() - start, sum);
    rill_file_close(file);
    rill_scope_free(s);
    return rill_runtime_free(rt);
}
