/* CLBlast's self-test, whose verdict is stored for each release, routine and set of parameters. */
#include "kernels/opencl/blas/blas.h"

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

static rill_status self_test(struct device *device, const struct precision *precision,
                             enum verdict *verdict)
{
    if ((*verdict = verdict_recall(device, precision)) != UNTESTED)
        return RILL_OK;
    int64_t start = device->host->now();
    cl_int code = trial_verify(device, precision);
    timing_compile(device, code ? "CLBlast self-test failed" : "CLBlast self-test", start);
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        return checked(device->host, code, "testing CLBlast");
    *verdict = code ? WRONG : RIGHT;
    if (!code || code == WRONG_RESULT) /* an error's cause, such as a full disk, may pass */
        verdict_remember(device, precision, *verdict);
    return RILL_OK;
}

rill_status verdict_admit(struct device *device, const struct precision *precision, bool *right)
{
    enum verdict *verdict = &routine_of(device, precision)->verdict;
    rill_status status = *verdict ? RILL_OK : self_test(device, precision, verdict);
    *right = *verdict == RIGHT;
    return status;
}
