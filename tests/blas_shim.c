#include "tests/blas_shim.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <dlfcn.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(name) (__extension__(__typeof__(name) *) dlsym(clblast(), #name))

EXPORTED struct blas_shim blas_shim = {
    CLBLAST_VERSION_MAJOR * 10000 + CLBLAST_VERSION_MINOR * 100 + CLBLAST_VERSION_PATCH < 10603};

/* clang-format off */
static const char *names[N_PARAMETERS] = {
    "GEMMK", "MWG", "NWG", "KWG", "MDIMC", "NDIMC", "MDIMA", "NDIMB", "VWM", "VWN", "SA", "SB",
    "STRM", "STRN", "KWI", "KREG", "XGEMM_MIN_INDIRECT_SIZE"};
/* clang-format on */

static void *clblast(void)
{
    return dlopen("libclblast.so.1", RTLD_NOW | RTLD_NOLOAD);
}

#define GEMM(name, Scalar)                                                                         \
    EXPORTED CLBlastStatusCode name(                                                               \
        CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose,          \
        size_t m, size_t n, size_t k, Scalar alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, \
        size_t a_stride, cl_mem b_buffer, size_t b_offset, size_t b_ld, size_t b_stride,           \
        Scalar beta, cl_mem c_buffer, size_t c_offset, size_t c_ld, size_t c_stride,               \
        size_t batch_count, cl_command_queue *queue, cl_event *event)                              \
    {                                                                                              \
        blas_shim.products++;                                                                      \
        if (blas_shim.conduct == IDLE || (blas_shim.conduct == IDLE_IF_SKINNY && m != n))          \
            return CLBlastSuccess;                                                                 \
        if (blas_shim.conduct == FAILING)                                                          \
            return CLBlastOpenCLBuildProgramFailure;                                               \
        return REAL(name)(layout, a_transpose, b_transpose, m, n, k, alpha, a_buffer, a_offset,    \
                          a_ld, a_stride, b_buffer, b_offset, b_ld, b_stride, beta, c_buffer,      \
                          c_offset, c_ld, c_stride, batch_count, queue, event);                    \
    }
GEMM(CLBlastSgemmStridedBatched, float)
GEMM(CLBlastDgemmStridedBatched, double)
GEMM(CLBlastCgemmStridedBatched, cl_float2)
GEMM(CLBlastZgemmStridedBatched, cl_double2)

EXPORTED CLBlastStatusCode CLBlastOverrideParameters(cl_device_id device, const char *kernel_name,
                                                     CLBlastPrecision precision,
                                                     size_t num_parameters,
                                                     const char **parameters_names,
                                                     const size_t *parameters_values)
{
    blas_shim.overrides += !strcmp(kernel_name, "Xgemm");
    for (size_t i = 0; i < num_parameters; i++)
        for (size_t known = 0; known < N_PARAMETERS; known++)
            if (!strcmp(parameters_names[i], names[known]))
                blas_shim.values[known] = parameters_values[i];
    return REAL(CLBlastOverrideParameters)(device, kernel_name, precision, num_parameters,
                                           parameters_names, parameters_values);
}

static void plant(cl_command_queue queue)
{
    size_t values[] = {1, 16, blas_shim.planted_nwg, 1, 4, 4, 4, 4, 2, 2, 0, 0, 0, 0, 1, 4};
    cl_device_id device = NULL;
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    REAL(CLBlastOverrideParameters)
    (device, "Xgemm", CLBlastPrecisionComplexSingle, sizeof values / sizeof *values, names, values);
    blas_shim.planted_nwg = 0;
}

EXPORTED CLBlastStatusCode CLBlastCGemmTempBufferSize(
    CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, size_t m,
    size_t n, size_t k, size_t a_offset, size_t a_ld, size_t b_offset, size_t b_ld, size_t c_offset,
    size_t c_ld, cl_command_queue *queue, size_t *temp_buffer_size)
{
    if (blas_shim.planted_nwg)
        plant(*queue);
    return REAL(CLBlastCGemmTempBufferSize)(layout, a_transpose, b_transpose, m, n, k, a_offset,
                                            a_ld, b_offset, b_ld, c_offset, c_ld, queue,
                                            temp_buffer_size);
}
