/* Built programs: the recently used ones in memory, by any key, and all of them on disk, by their
 * options and source. */
#include "kernels/opencl/opencl.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PROGRAMS = 512 }; /* kept in memory for each device */

struct program {
    struct program *next; /* less recently used */
    cl_program built;
    struct entry *entries;
    size_t key_size;
    char key[];
};

/* PoCL 3.1 aborts if it is asked for a program's binary while it runs one of the same text. So each
 * open device has a seat, whose number in the options makes its programs its own. Any past the last
 * seat share that one. */
enum { SEATS = 256 };
static atomic_bool is_taken[SEATS];

static void take_seat(struct device *device)
{
    for (size_t i = 1; device->is_pocl && !device->seat && i < SEATS; i++)
        device->seat = !atomic_exchange(&is_taken[i], true) || i == SEATS - 1 ? i : 0;
}

static void program_free(struct program *program)
{
    for (struct entry *entry; (entry = program->entries); free(entry)) {
        program->entries = entry->next;
        clReleaseKernel(entry->kernel);
    }
    if (program->built)
        clReleaseProgram(program->built);
    free(program);
}

static void free_from(struct program **link)
{
    for (struct program *program; (program = *link); program_free(program))
        *link = program->next;
}

void programs_free(struct device *device)
{
    free_from(&device->programs);
    is_taken[device->seat] = false;
    device->seat = 0;
}

static void keep(struct device *device, struct program *program)
{
    program->next = device->programs;
    device->programs = program;
}

struct program *program_find(struct device *device, const void *key, size_t size)
{
    struct program **link = &device->programs;
    for (size_t n = 0; *link && n < MOST_PROGRAMS; link = &(*link)->next, n++) {
        struct program *program = *link;
        if (program->key_size == size && !memcmp(program->key, key, size)) {
            *link = program->next;
            keep(device, program);
            return program;
        }
    }
    free_from(link);
    return NULL;
}

/* ---- On disk ---- */

/* NULL if there is no entry, or the driver refuses it. */
static cl_program load(const struct device *device, const char *key, const char *options)
{
    size_t size;
    unsigned char *binary = cache_load(device, "program", key, &size);
    cl_program built = binary
                           ? clCreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                       (const unsigned char **)&binary, NULL, NULL)
                           : NULL;
    free(binary);
    if (!built || clBuildProgram(built, 1, &device->id, options, NULL, NULL) == CL_SUCCESS)
        return built;
    clReleaseProgram(built);
    return NULL;
}

/* PoCL makes little more work of this: a cold start takes 3% more processor time, and a warm one
 * half as much as with PoCL's own cache alone. */
static void store(const struct device *device, const char *key, cl_program built)
{
    size_t size = 0;
    if (device->cache)
        clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = size ? malloc(size) : NULL;
    if (binary && !clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
        cache_store(device, "program", key, binary, size);
    free(binary);
}

/* ---- Building ---- */

static rill_status fail_with_log(const struct device *device, cl_program built, rill_status status)
{
    size_t size = 0;
    clGetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(1, size + 1);
    if (log)
        clGetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    status = device->host->fail(status, "the OpenCL compiler failed: %s", log ? log : "");
    free(log);
    return status;
}

static rill_status compile(const struct device *device, const struct program_text *text,
                           const char *options, cl_program *built)
{
    cl_int code;
    const char *source = text->source;
    *built = clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
    if (code == CL_SUCCESS)
        code = clBuildProgram(*built, 1, &device->id, options, NULL, NULL);
    return code == CL_BUILD_PROGRAM_FAILURE || code == CL_INVALID_BUILD_OPTIONS
               ? fail_with_log(device, *built, text->if_refused)
               : checked(device->host, code, "building a program");
}

static rill_status out_of_memory(const struct device *device)
{
    return checked(device->host, CL_OUT_OF_HOST_MEMORY, "building a program");
}

/* Undo with free(). The length keeps any two pairs apart. */
static char *key_of(const char *options, const char *source)
{
    char *key;
    return asprintf(&key, "%zu %s\n%s", strlen(options), options, source) < 0 ? NULL : key;
}

/* PoCL makes a binary from its own cache's files. If another process is building the same program,
 * the binary may be one that aborts whoever loads it, so they take turns. */
static rill_status compile_and_store(const struct device *device, const struct program_text *text,
                                     const char *options, const char *key, cl_program *built)
{
    int lock = device->is_pocl ? cache_lock(device) : -1;
    rill_status status = RILL_OK;
    if (!(lock >= 0 && (*built = load(device, key, options))) &&
        !(status = compile(device, text, options, built)))
        store(device, key, *built);
    cache_unlock(lock);
    return status;
}

static rill_status load_or_compile(struct device *device, const struct program_text *text,
                                   cl_program *built)
{
    take_seat(device);
    char seat[48] = "";
    if (device->seat > 1)
        snprintf(seat, sizeof seat, "-DRILL_SEAT=%zu ", device->seat);
    char *options; /* without -w, some drivers print their compiler's warnings */
    if (asprintf(&options, "-w %s%s", seat, text->options) < 0)
        return out_of_memory(device);
    int64_t start = device->host->now();
    char *key = key_of(options, text->source);
    /* The key misses an included file, however the directive or the option is spelt. */
    bool lasts = key && !strstr(key, "include");
    rill_status status = RILL_OK;
    if (!lasts)
        status = compile(device, text, options, built);
    else if (!(*built = load(device, key, options)))
        status = compile_and_store(device, text, options, key, built);
    timing_compile(device, text->label, start);
    free(key);
    free(options);
    return status;
}

rill_status program_build(struct device *device, const void *key, size_t size,
                          const struct program_text *text, struct program **result)
{
    struct program *program = calloc(1, sizeof *program + size);
    if (!program)
        return out_of_memory(device);
    memcpy(program->key, key, program->key_size = size);
    struct handlers handlers;
    handlers_save(&handlers);
    rill_status status = load_or_compile(device, text, &program->built);
    handlers_restore(&handlers);
    if (status)
        program_free(program);
    else
        keep(device, *result = program);
    return status;
}

rill_status program_entry(const struct device *device, struct program *program, const char *name,
                          struct entry **result)
{
    struct entry *entry = program->entries;
    while (entry && strcmp(entry->name, name) != 0)
        entry = entry->next;
    if (!entry) {
        size_t size = strlen(name) + 1;
        cl_int code = CL_OUT_OF_HOST_MEMORY;
        if ((entry = malloc(sizeof *entry + size)))
            entry->kernel = clCreateKernel(program->built, name, &code);
        if (!entry || code != CL_SUCCESS) {
            free(entry);
            return code == CL_INVALID_KERNEL_NAME
                       ? device->host->fail(RILL_ERR_INVALID,
                                            "the OpenCL source has no kernel called \"%s\"", name)
                       : checked(device->host, code, "making a kernel");
        }
        memcpy(entry->name, name, size);
        entry->largest_group = device->group_size;
        clGetKernelWorkGroupInfo(entry->kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                 sizeof entry->largest_group, &entry->largest_group, NULL);
        entry->largest_group += !entry->largest_group;
        entry->next = program->entries;
        program->entries = entry;
    }
    *result = entry;
    return RILL_OK;
}

rill_status program_kernel(struct device *device, const char *label, const char *source,
                           const char *options, const char *entry, cl_kernel *kernel)
{
    static const char start[] = "source\0-cl-kernel-arg-info "; /* the option is for tasks.c */
    options = options ? options : "";
    size_t size = sizeof start + strlen(options) + strlen(source) + 1;
    char *key = malloc(size); /* not key_of(), which costs a tenth of a launch */
    if (!key)
        return out_of_memory(device);
    stpcpy(stpcpy(mempcpy(key, start, sizeof start - 1), options) + 1, source);
    struct program_text text = {label, source, key + sizeof "source", RILL_ERR_INVALID};
    struct program *program = program_find(device, key, size);
    rill_status status = program ? RILL_OK : program_build(device, key, size, &text, &program);
    if (status ==
        RILL_ERR_INVALID) { /* NVIDIA's fails with that option if a kernel takes nothing */
        text.options = options;
        status = program_build(device, key, size, &text, &program);
    }
    free(key);
    struct entry *found = NULL;
    status = program ? program_entry(device, program, entry, &found) : status;
    *kernel = found ? found->kernel : NULL;
    return status;
}
