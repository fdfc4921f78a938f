/* usage: play GPU MODEL INPUTS SOURCES
 *
 * Runs a model twice on opencl:0, which tests/driver_shim.c passes off as that GPU, and prints what
 * each run asked of the driver. The programs' sources are saved in the folder SOURCES. Nothing is
 * compiled or computed, unless the driver is Oclgrind, which has one run. Run it from the top of
 * the build tree. */
#include "tests/driver_shim.h"

#include <rill/rill.h>

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TENSORS = 64 };

static void must(bool has_worked)
{
    if (!has_worked)
        errx(1, "%s", rill_last_error());
}

static struct played_gpu gpu_called(const char *name)
{
    const struct {
        const char *name;
        struct played_gpu gpu;
    } gpus[] = {{"sm_90", H100}, {"gfx90a", MI210}, {"gfx1100", RX7900}, {"tgllp", XE_LP}};
    for (size_t i = 0; i < sizeof gpus / sizeof *gpus; i++)
        if (!strcmp(name, gpus[i].name))
            return gpus[i].gpu;
    errx(2, "there is no GPU called %s", name);
}

static size_t taken(atomic_size_t *count, size_t *before)
{
    size_t earlier = *before;
    return (*before = *count) - earlier;
}

/* As a user would: the inputs are made afresh, and the results are read. */
static void run(rill_runtime *rt, rill_program *model, rill_file *inputs)
{
    rill_scope *s = rill_scope_new(rt);
    rill_tensor *in[MOST_TENSORS], *out[MOST_TENSORS];
    for (size_t i = 0; i < rill_program_input_count(model); i++)
        in[i] = rill_to(s, rill_file_load(s, inputs, rill_program_input_name(model, i)),
                        rill_scope_device(s));
    must(!rill_program_run(s, model, in, out));
    for (size_t i = 0; i < rill_program_output_count(model); i++) {
        size_t size = (size_t)rill_shape_count(rill_shape_of(out[i])) *
                      rill_dtype_size(rill_dtype_of(out[i]));
        void *bytes = malloc(size);
        must(!rill_read(out[i], bytes, size));
        free(bytes);
    }
    rill_scope_free(s);
}

int main(int argc, char **argv)
{
    void *library = dlopen("tests/.libs/driver-shim.so", RTLD_NOW | RTLD_GLOBAL);
    if (argc != 5 || !library)
        errx(2, "%s", library ? "usage: play GPU MODEL INPUTS SOURCES" : dlerror());
    struct driver_shim *driver = dlsym(library, "driver_shim");
    driver->gpu = gpu_called(argv[1]);
    driver->sources = argv[4];
    driver->is_dry = !getenv("OCLGRIND_BUILD_OPTIONS");
    setenv("RILL_OPENCL_LAYOUT", "gpu", 1);
    rill_runtime *rt = rill_runtime_new(
        RILL_OPTIONS(.device = "opencl:0", .strict = 1, .separate_buffers = 1, .cache = "off"));
    rill_program *model = rt ? rill_onnx_load(rt, argv[2], NULL) : NULL;
    rill_file *inputs = model ? rill_file_open(argv[3], NULL) : NULL;
    must(inputs && rill_program_input_count(model) <= MOST_TENSORS &&
         rill_program_output_count(model) <= MOST_TENSORS);
    size_t before[5] = {0};
    for (int i = 0; i < (driver->is_dry ? 2 : 1); i++) {
        run(rt, model, inputs);
        printf("{\"launches\": %zu, \"programs\": %zu, \"buffers\": %zu, \"flushes\": %zu, "
               "\"waits\": %zu}\n",
               taken(&driver->launches, &before[0]), taken(&driver->programs, &before[1]),
               taken(&driver->buffers, &before[2]), taken(&driver->flushes, &before[3]),
               taken(&driver->waits, &before[4]));
    }
    rill_file_close(inputs);
    rill_program_free(model);
    return rill_runtime_free(rt);
}
