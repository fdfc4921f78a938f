/* cuBLAS's float32 product on the first CUDA device, if its libraries can be loaded. The driver's
 * interface comes with every NVIDIA driver, so the CUDA runtime is not needed. */
#include "bench/devices/bench.h"

#include <dlfcn.h>
#include <err.h>
#include <stdint.h>
#include <stdlib.h>

typedef uint64_t address; /* on the device */

static void *driver, *blas, *handle;
static address a, b, c;

static void *symbol(void *library, const char *name)
{
    void *found = dlsym(library, name);
    if (!found)
        errx(1, "%s", dlerror());
    return found;
}

static void must(int code, const char *name)
{
    if (code)
        errx(1, "error %d from %s", code, name);
}

/* Every function gives an int, which is 0 for success. */
#define FUNCTION(library, name, ...) (__extension__(int (*)(__VA_ARGS__)) symbol(library, #name))
#define CALL(library, name, types, arguments) \
    must((__extension__(int(*) types) symbol(library, #name))arguments, #name)

static int (*sgemm)(void *, int, int, int, int, int, const float *, address, int, address, int,
                    const float *, address, int);
static int (*synchronize)(void);

static void load(void)
{
    static const char *const names[] = {"libcublas.so", "libcublas.so.13", "libcublas.so.12",
                                        "libcublas.so.11", "/usr/local/cuda/lib64/libcublas.so"};
    setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    for (size_t i = 0; driver && !blas && i < COUNT_OF(names); i++)
        blas = dlopen(names[i], RTLD_NOW);
    if (!blas || FUNCTION(driver, cuInit, unsigned)(0))
        exit(UNAVAILABLE);
    sgemm = __extension__(__typeof__(sgemm)) symbol(blas, "cublasSgemm_v2");
    synchronize = FUNCTION(driver, cuCtxSynchronize, void);
}

static address upload(float *values, size_t bytes)
{
    address memory;
    CALL(driver, cuMemAlloc_v2, (address *, size_t), (&memory, bytes));
    CALL(driver, cuMemcpyHtoD_v2, (address, const void *, size_t), (memory, values, bytes));
    free(values);
    return memory;
}

/* Its matrices are column-major, so the operands change places. */
static void run(void *size)
{
    int n = *(int *)size;
    must(sgemm(handle, 0, 0, n, n, n, &(float){1}, b, n, a, n, &(float){0}, c, n), "cublasSgemm");
    must(synchronize(), "cuCtxSynchronize");
}

double cublas_matmul(const struct job *job)
{
    enum { CUBLAS_DEFAULT_MATH = 0 }; /* no TF32 */
    int device;
    void *context;
    load();
    CALL(driver, cuDeviceGet, (int *, int), (&device, 0));
    CALL(driver, cuDevicePrimaryCtxRetain, (void **, int), (&context, device));
    CALL(driver, cuCtxSetCurrent, (void *), (context));
    CALL(blas, cublasCreate_v2, (void **), (&handle));
    CALL(blas, cublasSetMathMode, (void *, int), (handle, CUBLAS_DEFAULT_MATH));
    size_t count = job->size * job->size, bytes = count * sizeof(float);
    a = upload(floats_random(count, 0), bytes);
    b = upload(floats_random(count, 1), bytes);
    c = upload(floats_new(count), bytes);
    double seconds = time_runs(run, &(int){(int)job->size});
    float *result = floats_new(count);
    CALL(driver, cuMemcpyDtoH_v2, (void *, address, size_t), (result, c, bytes));
    check_matmul(result, job->size);
    free(result);
    return seconds;
}
