/* The contenders that use OpenCL and CLBlast directly. Each tries a few forms, and gives its best.
 * They reuse their output buffers, and their processes' ends free everything. */
#include "bench/devices/bench.h"

#include <rill/rill.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <err.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/devices/plain.inc"

_Static_assert(ELEMENTS == SIDE * SIDE, "the kernels take SIDE runs of SIDE floats");

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem out, inputs[3], partial;
static size_t out_count;

#define MUST(call) must(call, #call)
static void must(cl_int code, const char *what)
{
    if (code)
        errx(1, "error %d from %s", (int)code, what);
}

static rill_status note_device(void *its_queue, void *const buffers[], void *arg)
{
    (void)buffers, (void)arg;
    MUST(clGetCommandQueueInfo(its_queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL));
    return RILL_OK;
}

/* The one that Rill gives that name. */
static void find_device(const char *name)
{
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = name, .workers = 1));
    rill_group *group = rill_group_new(rt);
    rill_submit(group, RILL_TASK(.variant = RILL_TASK_VARIANT(.backend = "opencl",
                                                              .function = note_device)));
    if (rill_group_free(group) || rill_runtime_free(rt) || !device)
        errx(1, "%s", rill_last_error());
}

/* Takes `values` over. */
static cl_mem buffer_of(float *values, size_t count)
{
    cl_int code;
    cl_mem buffer =
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, &code);
    must(code, "clCreateBuffer");
    free(values);
    return buffer;
}

static void start(const struct job *job, size_t count, unsigned n_inputs)
{
    cl_int code;
    find_device(job->device);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    must(code, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &code);
    must(code, "clCreateCommandQueue");
    out = buffer_of(floats_new(count), out_count = count);
    for (unsigned i = 0; i < n_inputs; i++)
        inputs[i] = buffer_of(floats_random(count, i), count);
}

/* Clears the output, so that the next form must write it again. */
static const float *take_result(void)
{
    static float *values;
    size_t bytes = out_count * sizeof *values;
    values = values ? values : floats_new(out_count);
    MUST(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, values, 0, NULL, NULL));
    MUST(clEnqueueFillBuffer(queue, out, &(float){0}, sizeof(float), 0, bytes, 0, NULL, NULL));
    return values;
}

static cl_kernel build(const char *text, const char *options, const char *name)
{
    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &code);
    must(code, "clCreateProgramWithSource");
    MUST(clBuildProgram(program, 1, &device, options, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, name, &code);
    must(code, "clCreateKernel");
    return kernel;
}

/* ---- Kernels over 16M floats ---- */

struct form {
    cl_kernel kernel;
    size_t group;
    unsigned n_inputs;
};

static void launch(const struct form *form, cl_mem to, const cl_mem from[], size_t groups)
{
    MUST(clSetKernelArg(form->kernel, 0, sizeof(cl_mem), &to));
    for (unsigned i = 0; i < form->n_inputs; i++)
        MUST(clSetKernelArg(form->kernel, i + 1, sizeof(cl_mem), &from[i]));
    MUST(clEnqueueNDRangeKernel(queue, form->kernel, 1, NULL, &(size_t){groups * form->group},
                                &form->group, 0, NULL, NULL));
}

static void run_form(void *form)
{
    launch(form, partial ? partial : out, inputs, SIDE);
    if (partial)
        launch(form, out, &partial, 1);
    MUST(clFinish(queue));
}

static double best_form(const char *name, unsigned n_inputs, void (*check)(const float *result))
{
    cl_device_type type;
    size_t largest;
    MUST(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    MUST(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof largest, &largest, NULL));
    static const size_t shapes[2][3][2] = {{{16, 1}, {8, 1}, {16, 64}},
                                           {{4, 256}, {4, 128}, {2, 256}}};
    double best = INFINITY;
    for (size_t i = 0; i < COUNT_OF(*shapes); i++) {
        const size_t *shape = shapes[(type & CL_DEVICE_TYPE_GPU) != 0][i];
        struct form form = {NULL, shape[1], n_inputs};
        while (form.group > largest)
            form.group /= 2;
        char options[100];
        snprintf(options, sizeof options, "-w -DWIDTH=%zu -DGROUP=%zu -DRUN=%d", shape[0],
                 form.group, SIDE);
        form.kernel = build((const char *)plain_cl, options, name);
        best = fmin(best, time_runs(run_form, &form));
        check(take_result());
    }
    return best;
}

static void check_copy(const float *result)
{
    double sum = 0;
    for (size_t i = 0; i < ELEMENTS; i++)
        sum += result[i];
    check_sum(&(float){(float)sum});
}

static void run_driver_copy(void *unused)
{
    (void)unused;
    MUST(clEnqueueCopyBuffer(queue, inputs[0], out, 0, 0, ELEMENTS * sizeof(float), 0, NULL, NULL));
    MUST(clFinish(queue));
}

double plain_copy(const struct job *job)
{
    start(job, ELEMENTS, 1);
    double by_driver = time_runs(run_driver_copy, NULL);
    check_copy(take_result());
    return fmin(by_driver, best_form("copy", 1, check_copy));
}

double plain_map(const struct job *job)
{
    start(job, ELEMENTS, 3);
    return best_form("map", 3, check_map);
}

double plain_sum(const struct job *job)
{
    start(job, ELEMENTS, 1);
    partial = buffer_of(floats_new(SIDE), SIDE);
    return best_form("sum", 1, check_sum);
}

double plain_softmax(const struct job *job)
{
    start(job, ELEMENTS, 1);
    return best_form("softmax", 1, check_softmax);
}

/* ---- A chain of tiny launches ---- */

static void run_chain(void *kernel)
{
    for (int i = 0; i < CHAIN; i++)
        MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){TINY}, NULL, 0, NULL, NULL));
    MUST(clFinish(queue));
}

double plain_chain(const struct job *job)
{
    start(job, TINY, 0);
    cl_kernel kernel = build(step_source, "", "step_up");
    MUST(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    double seconds = time_runs(run_chain, kernel);
    check_chain(take_result());
    return seconds;
}

/* ---- CLBlast ---- */

struct product {
    CLBlastLayout layout;
    size_t n;
    cl_mem scratch;
};

static void run_product(void *context_of_run)
{
    const struct product *p = context_of_run;
    bool swap = p->layout == CLBlastLayoutColMajor;
    MUST(CLBlastSgemmWithTempBuffer(p->layout, CLBlastTransposeNo, CLBlastTransposeNo, p->n, p->n,
                                    p->n, 1, inputs[swap], 0, p->n, inputs[!swap], 0, p->n, 0, out,
                                    0, p->n, &queue, NULL, p->scratch));
    MUST(clFinish(queue));
}

/* CLBlast's parameters belong to the process, so after a product by Rill they are Rill's. */
double plain_matmul(const struct job *job)
{
    if (job->setting)
        ours_matmul(&(struct job){job->device, NULL, job->size});
    size_t n = job->size, bytes;
    start(job, n * n, 2);
    double best = INFINITY;
    for (int i = 0; i < 2; i++) {
        struct product p = {i ? CLBlastLayoutColMajor : CLBlastLayoutRowMajor, n};
        MUST(CLBlastSGemmTempBufferSize(p.layout, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n,
                                        0, n, 0, n, 0, n, &queue, &bytes));
        if (bytes)
            p.scratch = buffer_of(floats_new(bytes / sizeof(float)), bytes / sizeof(float));
        best = fmin(best, time_runs(run_product, &p));
        check_matmul(take_result(), n);
    }
    return best;
}
