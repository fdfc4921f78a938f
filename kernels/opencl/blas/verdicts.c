#include "kernels/opencl/blas/verdicts.h"

#include "kernels/opencl/blas/parameters.h"
#include "kernels/opencl/blas/routines.h"

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_SIZE = PARAMETERS_TEXT + 64 };

static void write_key(const struct device *device, const struct precision *precision,
                      char key[KEY_SIZE])
{
    char parameters[PARAMETERS_TEXT];
    parameters_write(&routine_of(device, precision)->parameters, parameters);
    snprintf(key, KEY_SIZE, "CLBlast %d.%d.%d batched %s %s", CLBLAST_VERSION_MAJOR,
             CLBLAST_VERSION_MINOR, CLBLAST_VERSION_PATCH, precision->routine, parameters);
}

enum verdict verdict_recall(const struct device *device, const struct precision *precision)
{
    char key[KEY_SIZE];
    write_key(device, precision, key);
    char *text = cache_load(device, "verdict", key, &(size_t){0});
    enum verdict verdict = !text                      ? UNTESTED
                           : !strcmp(text, "right\n") ? RIGHT
                           : !strcmp(text, "wrong\n") ? WRONG
                                                      : UNTESTED;
    free(text);
    return verdict;
}

void verdict_remember(const struct device *device, const struct precision *precision,
                      enum verdict verdict)
{
    char key[KEY_SIZE];
    const char *text = verdict == RIGHT ? "right\n" : "wrong\n";
    write_key(device, precision, key);
    cache_store(device, "verdict", key, text, strlen(text));
}
