/* Calling CLBlast, whose state belongs to the process.
 *
 * It keeps parameters for each cl_device_id, which several runtimes may have opened, so calls on
 * one id take turns. Before 1.6.1, a build fails if a device of the same name finishes the same
 * build first, so builds on such twins take turns too. Nothing else waits.
 *
 * `calls` is locked before `builds`. */
#include "kernels/opencl/blas/calls.h"

#include "kernels/opencl/blas/parameters.h"
#include "kernels/opencl/blas/routines.h"
#include "kernels/opencl/blas/verdicts.h"

#include <clblast_c.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Like CLBlast's parameters, these last as long as the process. */
struct hardware {
    struct hardware *next, *first_twin;
    cl_device_id id;
    pthread_mutex_t calls, builds;
    struct parameters in_effect[N_PRECISIONS];
    bool disowned[N_PRECISIONS]; /* those are not to be trusted */
    bool keeps_to_main_kernel[N_PRECISIONS];
    char identity[];
};

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct hardware *registry;
static size_t users;

/* ---- Calls ---- */

/* A product in CLBlast's terms. Unless it is by rows, that is c' = b' a' in column-major order. */
struct call_of_gemm {
    CLBlastLayout layout;
    CLBlastTranspose second_order;
    size_t m, n, first_lead, second_lead;
    cl_mem first, second;
};

static struct call_of_gemm call_of(const struct gemm *g)
{
    return g->by_rows ? (struct call_of_gemm){CLBlastLayoutRowMajor,
                                              CLBlastTransposeNo,
                                              g->m,
                                              g->n,
                                              g->k,
                                              g->n,
                                              g->a,
                                              g->b}
                      : (struct call_of_gemm){CLBlastLayoutColMajor,
                                              CLBlastTransposeYes,
                                              g->n,
                                              g->m,
                                              g->n,
                                              g->m,
                                              g->b,
                                              g->a};
}

/* The bytes that CLBlast would copy. With an offset, that is all of the padded matrices. */
static size_t probe(struct device *device, struct gemm g, size_t offset)
{
    static __typeof__(CLBlastSGemmTempBufferSize) *const functions[N_PRECISIONS] = {
        CLBlastSGemmTempBufferSize, CLBlastDGemmTempBufferSize, CLBlastCGemmTempBufferSize,
        CLBlastZGemmTempBufferSize};
    struct call_of_gemm c = call_of(&g);
    size_t bytes = SIZE_MAX;
    functions[g.precision - precisions](c.layout, CLBlastTransposeNo, c.second_order, c.m, c.n, g.k,
                                        offset, c.first_lead, offset, c.second_lead, offset, g.n,
                                        &device->compute, &bytes);
    return bytes;
}

bool blas_pad(struct device *device, struct gemm *gemm)
{
    enum { LEAST_TILE = 16, LARGEST_TILE = 256 };
    gemm->by_rows = routine_of(device, gemm->precision)->by_rows;
    size_t *sizes[] = {&gemm->m, &gemm->n, &gemm->k};
    for (size_t tile = LEAST_TILE; tile <= LARGEST_TILE; tile *= 2) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            *sizes[i] = (*sizes[i] + tile - 1) / tile * tile;
        if (probe(device, *gemm, 0) == 0)
            return true;
    }
    return false;
}

static cl_int call_gemm(struct device *device, const struct gemm *g)
{
    struct call_of_gemm c = call_of(g);
#define GEMM(function, one, zero)                                                             \
    function(c.layout, CLBlastTransposeNo, c.second_order, c.m, c.n, g->k, one, c.first, 0,   \
             c.first_lead, c.m * g->k, c.second, 0, c.second_lead, c.n * g->k, zero, g->c, 0, \
             g->n, g->m * g->n, g->count, &device->compute, NULL)
    switch (g->precision->dtype) {
    case RILL_FLOAT32: return GEMM(CLBlastSgemmStridedBatched, 1, 0);
    case RILL_FLOAT64: return GEMM(CLBlastDgemmStridedBatched, 1, 0);
    case RILL_COMPLEX64:
        return GEMM(CLBlastCgemmStridedBatched, (cl_float2){{1}}, (cl_float2){{0}});
    default: return GEMM(CLBlastZgemmStridedBatched, (cl_double2){{1}}, (cl_double2){{0}});
    }
}

cl_int blas_gemm(struct device *device, const struct gemm *gemm)
{
    struct blas_routine *routine = routine_of(device, gemm->precision);
    if (routine->built && !device->is_pocl)
        return call_gemm(device, gemm);
    pthread_mutex_t *builds = &device->blas->hardware->first_twin->builds;
    char name[32];
    snprintf(name, sizeof name, "CLBlast %s", gemm->precision->routine);
    int64_t start = device->host->now();
    pthread_mutex_lock(builds);
    struct handlers handlers;
    handlers_save(&handlers);
    cl_int code = call_gemm(device, gemm);
    handlers_restore(&handlers);
    if (!routine->built)
        timing_compile(device, name, start);
    /* CLBlast asks for binaries too, and has no seats (see programs.c). A failure shows later. */
    if (device->is_pocl)
        wait_for_kernels(device);
    pthread_mutex_unlock(builds);
    routine->built |= code == CL_SUCCESS;
    return code;
}

/* ---- Parameters ---- */

static bool override(const struct device *device, const struct precision *precision,
                     const char *kernel, size_t count, const char *const names[],
                     const size_t values[])
{
    static const CLBlastPrecision codes[N_PRECISIONS] = {
        CLBlastPrecisionSingle, CLBlastPrecisionDouble, CLBlastPrecisionComplexSingle,
        CLBlastPrecisionComplexDouble};
    return !CLBlastOverrideParameters(device->id, kernel, codes[precision - precisions], count,
                                      (const char **)names, values);
}

/* CLBlast has another kernel for small sizes, which is neither tuned nor tested here. */
static bool keep_to_main_kernel(const struct device *device, const struct precision *precision)
{
    bool *keeps = &device->blas->hardware->keeps_to_main_kernel[precision - precisions];
    return *keeps = *keeps || override(device, precision, "GemmRoutine", 1,
                                       (const char *[]){"XGEMM_MIN_INDIRECT_SIZE"}, (size_t[]){1});
}

static bool put_in_effect(struct device *device, const struct precision *precision)
{
    struct hardware *hardware = device->blas->hardware;
    size_t i = (size_t)(precision - precisions);
    const struct parameters *wanted = &routine_of(device, precision)->parameters;
    if (hardware->disowned[i] || !parameters_equal(wanted, &hardware->in_effect[i]))
        hardware->disowned[i] =
            !override(device, precision, "Xgemm", N_PARAMETERS, parameter_names, wanted->of);
    hardware->in_effect[i] = *wanted;
    return !hardware->disowned[i];
}

bool blas_choose(struct device *device, const struct precision *precision,
                 const struct parameters *parameters)
{
    *routine_of(device, precision) =
        (struct blas_routine){*parameters, .settled = true, .by_rows = parameters->of[GEMMK]};
    return put_in_effect(device, precision);
}

void blas_disown(struct device *device, const struct precision *precision)
{
    device->blas->hardware->disowned[precision - precisions] = true;
}

/* CLBlast's own parameters show in the scratch memory that it asks for: only GEMMK=1 uses row-major
 * matrices as they lie, and only square tiles pad m and n alike. Unsafe ones are replaced. */
static bool settle(struct device *device, const struct precision *precision)
{
    enum { SIDE = 3 << 9 }; /* a multiple of any tile */
    struct blas_routine *routine = routine_of(device, precision);
    routine->by_rows = probe(device, (struct gemm){precision, SIDE, SIDE, SIDE, 1, true}, 0) == 0;
    bool square = probe(device, (struct gemm){precision, SIDE + 1, SIDE, SIDE, 1, true}, 1) ==
                  probe(device, (struct gemm){precision, SIDE, SIDE + 1, SIDE, 1, true}, 1);
    struct parameters safe;
    if (tiles_corrupt(routine->by_rows, square))
        return parameters_suggest(device, precision, 0, &safe) &&
               blas_choose(device, precision, &safe);
    return routine->settled = true;
}

bool blas_lock(struct device *device, const struct precision *precision)
{
    struct hardware *hardware = device->blas->hardware;
    struct blas_routine *routine = routine_of(device, precision);
    size_t i = (size_t)(precision - precisions);
    pthread_mutex_lock(&hardware->calls);
    if (!keep_to_main_kernel(device, precision))
        return false;
    if (are_set(&routine->parameters))
        return put_in_effect(device, precision);
    if (are_set(&hardware->in_effect[i])) /* CLBlast's own are gone */
        return !hardware->disowned[i] && blas_choose(device, precision, &hardware->in_effect[i]);
    return routine->settled || settle(device, precision);
}

void blas_unlock(struct device *device)
{
    pthread_mutex_unlock(&device->blas->hardware->calls);
}

/* ---- Devices ---- */

static struct hardware *find_hardware(struct device *device)
{
    struct hardware *twin = NULL;
    for (struct hardware *other = registry; other; other = other->next) {
        if (other->id == device->id)
            return other;
        if (!strcmp(other->identity, device->identity))
            twin = other->first_twin;
    }
    size_t size = strlen(device->identity) + 1;
    struct hardware *hardware = malloc(sizeof *hardware + size);
    if (!hardware)
        return NULL;
    *hardware = (struct hardware){registry, twin ? twin : hardware, device->id,
                                  PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    memcpy(hardware->identity, device->identity, size);
    if (!registry) /* CLBlast fills its database at the first look-up, with no lock */
        probe(device, (struct gemm){SINGLE, 1, 1, 1}, 0);
    return registry = hardware;
}

/* Returns words for the device's description. */
static const char *load_parameters(struct device *device)
{
    struct blas_routine *single = routine_of(device, SINGLE);
    bool tuned =
        parameters_load(device, &single->parameters) && verdict_recall(device, SINGLE) != WRONG;
    if (!tuned)
        single->parameters = (struct parameters){{0}};
    if (!tuned && device->is_pocl)
        parameters_suggest(device, SINGLE, 0, &single->parameters);
    single->by_rows = single->parameters.of[GEMMK];
    if (device->is_pocl)
        parameters_suggest(device, DOUBLE, 0, &routine_of(device, DOUBLE)->parameters);
    if (verdict_recall(device, SINGLE) == WRONG)
        return "CLBlast failed its self-test";
    return tuned                          ? "matmul tuned"
           : are_set(&single->parameters) ? "matmul not tuned (defaults for PoCL)"
                                          : "matmul not tuned";
}

cl_int blas_attach(struct device *device, rill_device_info *info)
{
    struct blas *blas = calloc(1, sizeof *blas);
    pthread_mutex_lock(&registry_lock);
    struct hardware *hardware = blas ? find_hardware(device) : NULL;
    users += hardware != NULL;
    pthread_mutex_unlock(&registry_lock);
    if (!hardware) {
        free(blas);
        return CL_OUT_OF_HOST_MEMORY;
    }
    size_t used = strlen(info->description);
    blas->hardware = hardware;
    device->blas = blas;
    snprintf(info->description + used, sizeof info->description - used, ", %s",
             load_parameters(device));
    return CL_SUCCESS;
}

void blas_detach(struct device *device)
{
    pthread_mutex_lock(&registry_lock);
    if (--users == 0)
        CLBlastClearCache(); /* it keeps contexts alive */
    pthread_mutex_unlock(&registry_lock);
    free(device->blas);
}
