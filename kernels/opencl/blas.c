/* Calling CLBlast, whose state belongs to the process.
 *
 * It keeps parameters for each cl_device_id, which several runtimes may have opened, so calls on
 * one id take turns. Before 1.6.1, a build fails if a device of the same name finishes the same
 * build first, so builds on such twins take turns too. Nothing else waits.
 *
 * `calls` is locked before `builds`. */
#include "kernels/opencl/product.h"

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
    char identity[];
};

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct hardware *registry;
static size_t users;

/* ---- Calls ---- */

static CLBlastTranspose order_of(const struct gemm_matrix *matrix)
{
    return matrix->transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

/* The same product, as column-major matrices see it: c' = b' a'. */
static struct gemm mirrored(const struct gemm *g)
{
    return (struct gemm){g->precision, g->n, g->m, g->k, g->b, g->a, g->c};
}

static cl_int scratch_in_layout(struct device *device, const struct gemm *gemm, bool by_rows,
                                size_t *bytes)
{
    static __typeof__(CLBlastSGemmTempBufferSize) *const functions[N_PRECISIONS] = {
        CLBlastSGemmTempBufferSize, CLBlastDGemmTempBufferSize, CLBlastCGemmTempBufferSize,
        CLBlastZGemmTempBufferSize};
    struct gemm g = by_rows ? *gemm : mirrored(gemm);
    return functions[g.precision - precisions](
        by_rows ? CLBlastLayoutRowMajor : CLBlastLayoutColMajor, order_of(&g.a), order_of(&g.b),
        g.m, g.n, g.k, g.a.offset, g.a.lead, g.b.offset, g.b.lead, g.c.offset, g.c.lead,
        &device->compute, bytes);
}

cl_int blas_scratch(struct device *device, const struct gemm *gemm, size_t *bytes)
{
    return scratch_in_layout(device, gemm, routine_of(device, gemm->precision)->by_rows, bytes);
}

/* The scratch memory for a plain product. With an offset, the indirect path copies everything. */
static size_t probe(struct device *device, const struct precision *precision, size_t m, size_t n,
                    size_t k, size_t offset)
{
    struct gemm gemm = {precision,        m, n, k, {NULL, offset, k}, {NULL, offset, n},
                        {NULL, offset, n}};
    size_t bytes = 0;
    scratch_in_layout(device, &gemm, true, &bytes);
    return bytes;
}

enum path blas_path(struct device *device, const struct precision *precision, size_t m, size_t n,
                    size_t k)
{
    return probe(device, precision, m, n, k, 1) ? INDIRECT : DIRECT;
}

static cl_int call_gemm(struct device *device, const struct gemm *gemm, cl_mem scratch)
{
    bool by_rows = routine_of(device, gemm->precision)->by_rows;
    struct gemm g = by_rows ? *gemm : mirrored(gemm);
#define GEMM(function, one, zero)                                                                  \
    function(by_rows ? CLBlastLayoutRowMajor : CLBlastLayoutColMajor, order_of(&g.a),              \
             order_of(&g.b), g.m, g.n, g.k, one, g.a.memory, g.a.offset, g.a.lead, g.b.memory,     \
             g.b.offset, g.b.lead, zero, g.c.memory, g.c.offset, g.c.lead, &device->compute, NULL, \
             scratch)
    switch (g.precision->dtype) {
    case RILL_FLOAT32: return GEMM(CLBlastSgemmWithTempBuffer, 1, 0);
    case RILL_FLOAT64: return GEMM(CLBlastDgemmWithTempBuffer, 1, 0);
    case RILL_COMPLEX64:
        return GEMM(CLBlastCgemmWithTempBuffer, (cl_float2){{1}}, (cl_float2){{0}});
    default: return GEMM(CLBlastZgemmWithTempBuffer, (cl_double2){{1}}, (cl_double2){{0}});
    }
}

cl_int blas_gemm(struct device *device, const struct gemm *gemm, cl_mem scratch)
{
    struct blas_routine *routine = routine_of(device, gemm->precision);
    if (routine->built)
        return call_gemm(device, gemm, scratch);
    pthread_mutex_t *builds = &device->blas->hardware->first_twin->builds;
    char name[32];
    snprintf(name, sizeof name, "CLBlast %s", gemm->precision->routine);
    int64_t start = device->host->now();
    pthread_mutex_lock(builds);
    struct handlers handlers;
    handlers_save(&handlers);
    cl_int code = call_gemm(device, gemm, scratch);
    handlers_restore(&handlers);
    pthread_mutex_unlock(builds);
    timing_compile(device, name, start);
    routine->built = code == CL_SUCCESS;
    return code;
}

/* ---- Parameters ---- */

static bool put_in_effect(struct device *device, const struct precision *precision)
{
    static const CLBlastPrecision codes[N_PRECISIONS] = {
        CLBlastPrecisionSingle, CLBlastPrecisionDouble, CLBlastPrecisionComplexSingle,
        CLBlastPrecisionComplexDouble};
    enum { LAST = XGEMM_MIN_INDIRECT_SIZE };
    struct hardware *hardware = device->blas->hardware;
    size_t i = (size_t)(precision - precisions);
    const struct parameters *wanted = &routine_of(device, precision)->parameters;
    const char **names = (const char **)parameter_names;
    if (hardware->disowned[i] || !parameters_equal(wanted, &hardware->in_effect[i]))
        hardware->disowned[i] =
            CLBlastOverrideParameters(device->id, "Xgemm", codes[i], LAST, names, wanted->of) ||
            CLBlastOverrideParameters(device->id, "GemmRoutine", codes[i], 1, names + LAST,
                                      wanted->of + LAST);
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
    enum { SIDE = 3 << 12 }; /* a multiple of any tile, and on the indirect path */
    struct blas_routine *routine = routine_of(device, precision);
    routine->by_rows = probe(device, precision, SIDE, SIDE, SIDE, 0) == 0;
    bool square = probe(device, precision, SIDE + 1, SIDE, SIDE, 1) ==
                  probe(device, precision, SIDE, SIDE + 1, SIDE, 1);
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
        probe(device, SINGLE, 1, 1, 1, 0);
    return registry = hardware;
}

/* Returns words for the device's description. */
static const char *load_parameters(struct device *device)
{
    struct blas_routine *single = routine_of(device, SINGLE);
    bool tuned = parameters_load(device, &single->parameters) &&
                 verdict_recall(device, SINGLE, INDIRECT) != WRONG;
    if (!tuned)
        single->parameters = (struct parameters){{0}};
    if (!tuned && device->is_pocl)
        parameters_suggest(device, SINGLE, 0, &single->parameters);
    single->by_rows = single->parameters.of[GEMMK];
    if (device->is_pocl)
        parameters_suggest(device, DOUBLE, 0, &routine_of(device, DOUBLE)->parameters);
    if (verdict_recall(device, SINGLE, INDIRECT) == WRONG)
        return "CLBlast failed its self-test";
    return tuned                          ? "matmul tuned"
           : are_set(&single->parameters) ? "matmul not tuned (defaults for PoCL)"
                                          : "matmul not tuned";
}

cl_int blas_attach(struct device *device, const rill_options *options, rill_device_info *info)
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
    size_t budget = options->device_memory, used = strlen(info->description);
    *blas = (struct blas){hardware, budget && budget < info->memory ? budget : info->memory};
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
