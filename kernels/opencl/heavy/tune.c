#include "kernels/opencl/heavy/tune.h"

#include "kernels/opencl/blas/search.h"
#include "kernels/opencl/heavy/attention.h"
#include "kernels/opencl/heavy/multiply.h"
#include "kernels/opencl/heavy/shapes.h"
#include "kernels/opencl/heavy/tilings.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OUT = MOST_INPUTS, N_BUFFERS };
static const double LEAST_GAIN = 1.03; /* less may be noise */

struct trial {
    struct device *device;
    struct problem problem;
    void *buffers[N_BUFFERS];
    size_t bytes[N_BUFFERS];
    float *expected, *found; /* or int32s */
};

struct tally {
    size_t shapes, tried, rejected;
    double before, after; /* seconds, for all the runs so far */
};

static double now(const struct device *device)
{
    return (double)device->host->now() * 1e-9;
}

/* ---- One problem ---- */

static void make_up(void *elements, size_t count, rill_dtype dtype)
{
    static const float floats[] = {0, 1, -1, 2};
    static const uint16_t halves[] = {0, 0x3c00, 0xbc00, 0x4000},
                          bfloats[] = {0, 0x3f80, 0xbf80, 0x4000};
    uint64_t state = count;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        if (dtype == RILL_FLOAT32)
            ((float *)elements)[i] = floats[state >> 62];
        else if (type_size(dtype) == 2)
            ((uint16_t *)elements)[i] = (dtype == RILL_FLOAT16 ? halves : bfloats)[state >> 62];
        else
            ((uint8_t *)elements)[i] = (uint8_t)(state >> 56 & 0x33);
    }
}

static struct job job_of(struct trial *t, const rill_kernel *kernel)
{
    return (struct job){t->device, kernel, &t->buffers[OUT]};
}

static rill_status set_up(struct trial *t)
{
    struct input *in = t->problem.inputs;
    in[MOST_INPUTS - 1].dtype = 0; /* a cache is timed as if it were full */
    t->bytes[OUT] = (size_t)t->problem.results * sizeof(float);
    size_t most = t->bytes[OUT];
    for (size_t i = 0; i < MOST_INPUTS; i++) {
        t->bytes[i] = (size_t)in[i].reach * type_size(in[i].dtype);
        most = t->bytes[i] > most ? t->bytes[i] : most;
    }
    if (!(t->expected = malloc(t->bytes[OUT])) || !(t->found = malloc(most)))
        return checked(t->device->host, CL_OUT_OF_HOST_MEMORY, "tuning");
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < N_BUFFERS; i++) {
        status = scratch_borrow(job_of(t, NULL), t->bytes[i], &t->buffers[i]);
        if (!status && t->bytes[i] && i != OUT) {
            make_up(t->found, (size_t)in[i].reach, in[i].dtype);
            status = buffer_upload(t->device, t->buffers[i], t->found, t->bytes[i]);
        }
    }
    return status;
}

static void clean_up(struct trial *t)
{
    for (size_t i = 0; i < N_BUFFERS; i++)
        scratch_return(job_of(t, NULL), t->bytes[i], t->buffers[i]);
    free(t->expected);
    free(t->found);
}

/* For each of some runs in a row. Infinite if it fails. */
static double seconds_of(struct trial *t, const struct tiling *tiling, int runs)
{
    const rill_kernel kernel = {"tune", .dtype = (rill_dtype)t->problem.shape.dtype};
    solve_fn *solve = is_attention(&t->problem.shape) ? attention_solve : product_solve;
    bool is_sound = true;
    double start = now(t->device);
    for (int i = 0; is_sound && i < runs; i++)
        is_sound =
            !solve(job_of(t, &kernel), &t->problem, tiling, t->buffers, &is_sound) && is_sound;
    return !wait_for_kernels(t->device) && is_sound ? (now(t->device) - start) / runs : INFINITY;
}

/* Enough runs to hide the wait for them. One that is far slower than the best is not repeated. */
static double time_of(struct trial *t, const struct tiling *tiling, double best)
{
    enum { ROUNDS = 3, MOST_RUNS = 32 };
    const double enough = 1e-3, wait = 5e-5;
    double seconds = seconds_of(t, tiling, 1);
    int runs = (int)fmin(ceil(enough / seconds), MOST_RUNS);
    for (int round = 0; round < ROUNDS && seconds < 2 * best + wait; round++)
        seconds = fmin(seconds, seconds_of(t, tiling, runs));
    return seconds;
}

/* The buffer is spoilt first, so that a kernel that stores nothing is wrong. */
static bool compute(struct trial *t, const struct tiling *tiling, float *results)
{
    memset(results, 0x7e, t->bytes[OUT]);
    return !buffer_upload(t->device, t->buffers[OUT], results, t->bytes[OUT]) &&
           isfinite(seconds_of(t, tiling, 1)) &&
           !buffer_download(t->device, t->buffers[OUT], results, t->bytes[OUT]);
}

/* Sums of whole numbers are exact, until they pass 2^24. Attention's are not whole. */
static bool agrees(const struct trial *t)
{
    if (t->problem.shape.dtype == RILL_INT32)
        return !memcmp(t->found, t->expected, t->bytes[OUT]);
    bool does = true;
    for (int64_t i = 0; i < t->problem.results; i++)
        does &= fabsf(t->found[i] - t->expected[i]) <= 1e-3F + 1e-5F * fabsf(t->expected[i]);
    return does;
}

static void write_tiling(FILE *report, const struct shape *s, const struct tiling *t)
{
    static const char *const methods[] = {
        [DIRECT] = "no tiles", [SERIAL] = "for a CPU", [BLAS] = "CLBlast"};
    if (t->method != TILED)
        fputs(methods[t->method], report);
    else
        fprintf(report, "%" PRId64 " x %" PRId64 " by %" PRId64 " items", t->down * t->rows,
                t->across * t->columns, group_of(t));
    if (t->method == TILED && !is_attention(s))
        fprintf(report, ", %" PRId64 " deep", t->depth);
    if (t->splits > 1)
        fprintf(report, ", in %" PRId64 " splits", t->splits);
}

static void write_line(FILE *report, const struct known *known, double before, double after)
{
    const struct shape *s = &known->shape;
    const char *kind = is_attention(s) ? "attention"
                       : s->kind == RILL_KERNEL_CONV || s->kind == RILL_KERNEL_INTEGER_CONV
                           ? "conv"
                           : "matmul";
    fprintf(report,
            "%s %" PRId64 " x [%" PRId64 ", %" PRId64 ", %" PRId64
            "]: %.4g us before, %.4g after; ",
            kind, s->matrices, s->m, s->n, s->k, 1e6 * before, 1e6 * after);
    write_tiling(report, s, &known->tiling);
    fputc('\n', report);
}

static void search(struct trial *t, struct known *known, double deadline, struct tally *tally,
                   FILE *lines)
{
    struct tiling list[MOST_TILINGS];
    size_t count = tilings_list(t->device, &known->shape, (int64_t)group_size_of(t->device), list);
    const struct tiling first = known->tiling;
    double before = time_of(t, &first, INFINITY), best = before;
    for (size_t i = 0; i < count && now(t->device) < deadline; i++) {
        if (!memcmp(&list[i], &first, sizeof first))
            continue;
        bool is_right = compute(t, &list[i], t->found) && agrees(t);
        double seconds = is_right ? time_of(t, &list[i], best) : INFINITY;
        tally->tried++;
        tally->rejected += isinf(seconds) != 0;
        if (seconds * LEAST_GAIN < best)
            known->tiling = list[i], best = seconds;
    }
    known->is_tuned = true;
    tally->shapes++;
    tally->before += before * (double)known->runs;
    tally->after += best * (double)known->runs;
    write_line(lines, known, before, best);
}

/* A problem that does not fit, or whose own tiling is refused, is left as it is. */
static void tune_one(struct device *device, struct known *known, double deadline,
                     struct tally *tally, FILE *lines)
{
    struct trial t = {device, *known->problem};
    if (!set_up(&t) && compute(&t, &known->tiling, t.expected))
        search(&t, known, deadline, tally, lines);
    clean_up(&t);
}

/* ---- All of them ---- */

static bool can_be_tuned(const struct known *known)
{
    const struct problem *p = known->problem;
    return p && type_size((rill_dtype)p->shape.dtype) == sizeof(float) &&
           (is_attention(&p->shape) || p->results == p->shape.matrices * p->shape.m * p->shape.n);
}

static double work_of(const struct known *k)
{
    return (double)k->runs * (double)k->shape.matrices * (double)k->shape.m * (double)k->shape.n *
           (double)k->shape.k;
}

static int by_work(const void *a, const void *b)
{
    double x = work_of(*(struct known *const *)a), y = work_of(*(struct known *const *)b);
    return (x < y) - (x > y);
}

/* The first shapes get more than an even share, since they compile programs that the others use. */
static rill_status tune_shapes(struct device *device, struct known *queue[], size_t count,
                               double deadline, FILE *report)
{
    char *text = NULL;
    size_t size;
    FILE *lines = open_memstream(&text, &size);
    if (!lines)
        return checked(device->host, CL_OUT_OF_HOST_MEMORY, "tuning");
    qsort((void *)queue, count, sizeof(void *), by_work);
    struct tally tally = {0};
    for (size_t i = 0; i < count && !device->trouble && (i == 0 || now(device) < deadline); i++) {
        double start = now(device);
        tune_one(device, queue[i], start + (deadline - start) * 2 / (double)(count - i + 1), &tally,
                 lines);
    }
    fprintf(report,
            "%zu of %zu shapes: %.4g ms before, %.4g after\ntried %zu other tilings, of which %zu "
            "failed or were wrong\n",
            tally.shapes, count, 1e3 * tally.before, 1e3 * tally.after, tally.tried,
            tally.rejected);
    if (!fclose(lines) && text)
        fputs(text, report);
    free(text);
    return device->trouble ? checked(device->host, device->trouble, "tuning")
                           : shapes_store(device);
}

/* CLBlast's parameters are searched for if it may be used, or if nothing has run. */
static rill_status tune_all(struct device *device, double seconds, FILE *report)
{
    size_t all, count = 0;
    struct known *known = shapes_all(device, &all),
                 **queue = (struct known **)calloc(all + 1, sizeof(void *));
    if (!queue)
        return checked(device->host, CL_OUT_OF_HOST_MEMORY, "tuning");
    bool has_large = false;
    for (struct known *k = known; k < known + all; k++) {
        if (can_be_tuned(k)) {
            queue[count++] = k;
            has_large |= suits_blas(device, &k->shape);
        }
    }
    double deadline = now(device) + seconds;
    rill_status status = has_large || (!count && !device->vendor->tiles_beat_blas)
                             ? blas_tune(device, count ? seconds / 2 : seconds, report)
                             : RILL_OK;
    if (count) /* which can do without CLBlast */
        status = tune_shapes(device, queue, count, deadline, report);
    else if (device->vendor->tiles_beat_blas)
        fputs("this device's tiles are tuned for shapes that it has run, and it has run none; "
              "name a model\n",
              report);
    free((void *)queue);
    return status;
}

rill_status tune(void *state, double seconds, char *report, size_t size)
{
    struct device *device = state;
    if (!device->cache)
        return device->host->fail(RILL_ERR_IO, "tuning needs a cache; name a folder in RILL_CACHE");
    rill_status status = cache_store(device, "probe", "", "", 0); /* so that no search is wasted */
    if (status ||
        (status = checked(device->host, wait_for_kernels(device), "waiting for its kernels")))
        return status;
    FILE *text = fmemopen(report, size, "w");
    if (!text)
        return checked(device->host, CL_OUT_OF_HOST_MEMORY, "tuning");
    if (!(status = tune_all(device, seconds, text)))
        fprintf(text, "stored in %s\n", device->cache);
    fclose(text);
    report[size - 1] = '\0';
    return status;
}
