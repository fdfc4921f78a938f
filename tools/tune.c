/* rill tune [DEVICE] [--seconds N] */
#include "tools/tune.h"

#include <rill/rill.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SECONDS = 120 };

static int refuse(const char *complaint, const char *word)
{
    fprintf(stderr, "rill: %s \"%s\"; try rill --help\n", complaint, word);
    return 2;
}

/* Without a name: the first GPU, or else the first OpenCL device. */
static rill_status tune(rill_runtime *rt, const char *name, double seconds)
{
    size_t gpus = 0;
    if (!name)
        name = !rill_device_count(rt, "gpu", &gpus) && gpus ? "gpu:0" : "opencl:0";
    rill_device *device = rill_device_find(rt, name);
    if (!device)
        return RILL_ERR_DEVICE;
    printf("%s: %s\nsearching for about %g s\n", rill_device_name(device),
           rill_device_description(device), seconds);
    fflush(stdout);
    char report[8192];
    rill_status status = rill_device_tune(device, seconds, report, sizeof report);
    fputs(report, stdout);
    return status;
}

int tune_command(char **arguments)
{
    const char *name = NULL;
    double seconds = DEFAULT_SECONDS;
    for (int i = 0; arguments[i]; i++) {
        if (!strcmp(arguments[i], "--seconds")) {
            char *text = arguments[i + 1] ? arguments[++i] : "", *end;
            seconds = strtod(text, &end);
            if (*end || !(seconds > 0) || isinf(seconds))
                return refuse("--seconds needs a number above 0, not", text);
        } else if (name || *arguments[i] == '-') {
            return refuse("unknown argument", arguments[i]);
        } else {
            name = arguments[i];
        }
    }
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = "cpu"));
    bool failed = !rt || tune(rt, name, seconds);
    if (failed)
        fprintf(stderr, "rill: %s\n", rill_last_error());
    rill_runtime_free(rt);
    return failed;
}
