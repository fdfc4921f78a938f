#include "bench/tasks/workloads.h"

#include <cblas.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

void dpotrf_(const char *triangle, const blasint *n, double *a, const blasint *lead, blasint *info,
             size_t);

enum {
    CELL = 64,
    STENCIL_WIDTH = 16,
    FAN = 64,
    RANDOM_DATA = 1024,
    JACOBI_STEPS = 50,
    BUTTERFLY_WAVES = 400
};

static struct workload the;
static uint8_t *results; /* of the tasks that have no target */
static uint64_t delay;
static int side;            /* of a tile or a grid */
static void (*reset)(void); /* NULL: the data start as zeros */

static void *allocate(size_t count, size_t size)
{
    size_t bytes = (count * size / CELL + 1) * CELL;
    void *memory = aligned_alloc(CELL, bytes);
    if (!memory)
        err(1, "the workload");
    return memset(memory, 0, bytes);
}

static void *datum(int32_t index)
{
    return the.data + (size_t)index * the.datum_bytes;
}

static uint64_t mix(uint64_t a, uint64_t b)
{
    return (a ^ b ^ a >> 29) * 0x9e3779b97f4a7c15 + 1;
}

/* ---- Patterns: a task is just enough work for a wrong order to show. ---- */

static void run_pattern(const struct step *step)
{
    uint64_t value = (uint64_t)(step - the.steps);
    for (int i = 0; i < step->n_reads; i++)
        value = mix(value, *(uint64_t *)datum(step->reads[i]));
    for (uint64_t turn = delay; turn > 0; turn--)
        value = mix(value, turn);
    if (step->target == NO_TARGET) {
        results[step - the.steps] = (uint8_t)(value >> 32) | 1;
        return;
    }
    uint64_t *target = datum(step->target);
    *target = step->overwrites ? value : mix(*target, value);
}

static struct step independent(size_t i)
{
    (void)i;
    return (struct step){.target = NO_TARGET};
}

static struct step chain(size_t i)
{
    (void)i;
    return (struct step){.target = 0};
}

static struct step stencil(size_t i)
{
    enum { W = STENCIL_WIDTH };
    int32_t x = (int32_t)(i % W), from = (int32_t)(i / W % 2) * W;
    return (struct step){
        W - from + x, {from + (x + W - 1) % W, from + x, from + (x + 1) % W}, 3, true};
}

static struct step fan_out(size_t i)
{
    return i % (FAN + 1) ? (struct step){NO_TARGET, {0}, 1, false} : chain(i);
}

static struct step scattered(size_t i)
{
    enum { N = RANDOM_DATA };
    uint64_t bits = mix(mix(mix(i, 1), 2), 3) >> 16;
    int32_t target = (int32_t)(bits % N), gap = 1 + (int32_t)(bits / N % (N / 2 - 1));
    int32_t further = gap + 1 + (int32_t)(bits / N / N % (N / 2 - 1));
    return (struct step){target, {(target + gap) % N, (target + further) % N}, 2, false};
}

static const struct pattern {
    const char *name;
    size_t n_data;
    struct step (*step)(size_t i);
} patterns[] = {
    {"independent", 0, independent},
    {"chain", 1, chain},
    {"stencil", (size_t)2 * STENCIL_WIDTH, stencil},
    {"fan-out", 1, fan_out},
    {"random", RANDOM_DATA, scattered},
    {NULL, 0, NULL},
};

/* ---- Cholesky: the lower triangle's tiles, row by row. ---- */

static int32_t tile_at(int i, int j)
{
    return i * (i + 1) / 2 + j;
}

static bool on_diagonal(int32_t tile)
{
    int i = 0;
    while (tile_at(i, i) < tile)
        i++;
    return tile_at(i, i) == tile;
}

static void run_cholesky(const struct step *step)
{
    blasint n = side, info;
    double *c = datum(step->target), *a = datum(step->reads[0]), *b = datum(step->reads[1]);
    if (step->n_reads == 0)
        dpotrf_("L", &n, c, &n, &info, 1);
    else if (step->n_reads == 2)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, -1, a, n, b, n, 1, c, n);
    else if (on_diagonal(step->target))
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, n, -1, a, n, 1, c, n);
    else
        cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, n, n, 1, a, n,
                    c, n);
}

static void make_cholesky(void)
{
    int count = CHOLESKY_SIZE / side;
    the.n_data = (size_t)tile_at(count, 0);
    the.datum_bytes = (size_t)side * side * sizeof(double);
    the.run = run_cholesky;
    struct step *step = the.steps = allocate(the.n_data * count, sizeof *step);
    for (int k = 0; k < count; k++) {
        *step++ = (struct step){.target = tile_at(k, k)};
        for (int i = k + 1; i < count; i++)
            *step++ = (struct step){tile_at(i, k), {tile_at(k, k)}, 1, false};
        for (int j = k + 1; j < count; j++)
            for (int i = j; i < count; i++)
                *step++ = (struct step){
                    tile_at(i, j), {tile_at(i, k), tile_at(j, k)}, i == j ? 1 : 2, false};
    }
    the.n_steps = (size_t)(step - the.steps);
}

static void reset_cholesky(void)
{
    double *a = datum(0);
    for (int row = 0; row < CHOLESKY_SIZE; row += side)
        for (int column = 0; column <= row; column += side)
            for (int j = column; j < column + side; j++)
                for (int i = row; i < row + side; i++)
                    *a++ = 1.0 / (1 + abs(i - j)) + (i == j);
}

/* ---- Floats: tasks that carry data, in waves which read one half and write the other. ---- */

/* A block is a band of rows, which wrap round. */
static void run_jacobi(const struct step *step)
{
    size_t width = (size_t)side, rows = the.datum_bytes / sizeof(float) / width;
    const float *above = datum(step->reads[0]), *middle = datum(step->reads[1]);
    for (size_t row = 0; row < rows; row++) {
        const float *in = middle + row * width, *up = row ? in - width : above + (rows - 1) * width;
        const float *down = row + 1 < rows ? in + width : datum(step->reads[2]);
        float *out = (float *)datum(step->target) + row * width;
#pragma omp simd
        for (size_t x = 1; x < width - 1; x++)
            out[x] = 0.25f * (in[x - 1] + in[x + 1] + up[x] + down[x]);
        out[0] = in[0];
        out[width - 1] = in[width - 1];
    }
}

static void run_butterfly(const struct step *step)
{
    const float *a = datum(step->reads[0]), *b = datum(step->reads[1]);
    float *out = datum(step->target);
    size_t count = the.datum_bytes / sizeof(float);
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = 0.75f * a[i] + 0.25f * b[i];
}

/* Each block meets another in each wave, so however they are dealt, data must cross. */
static struct step butterfly(size_t i)
{
    enum { W = STENCIL_WIDTH, BITS = 4 };
    int32_t x = (int32_t)(i % W), from = (int32_t)(i / W % 2) * W;
    return (struct step){W - from + x, {from + x, from + (x ^ 1 << i / W % BITS)}, 2, true};
}

static void reset_floats(void)
{
    float *values = datum(0);
    for (size_t i = 0; i < the.n_data * the.datum_bytes / sizeof *values; i++)
        values[i] = (float)(1 + i % 251);
}

static void make_waves(size_t waves, size_t bytes, struct step (*step)(size_t),
                       void (*run)(const struct step *))
{
    the = (struct workload){waves * STENCIL_WIDTH,
                            (size_t)2 * STENCIL_WIDTH,
                            bytes,
                            allocate(waves * STENCIL_WIDTH, sizeof *the.steps),
                            NULL,
                            run,
                            STENCIL_WIDTH};
    for (size_t i = 0; i < the.n_steps; i++)
        the.steps[i] = step(i);
    reset = reset_floats;
}

/* ---- Any workload ---- */

const struct workload *workload_make(const char *name, size_t size)
{
    free(the.steps);
    free(the.data);
    free(results);
    openblas_set_num_threads(1);
    const struct pattern *pattern = patterns;
    while (pattern->name && strcmp(pattern->name, name) != 0)
        pattern++;
    side = (int)size;
    reset = NULL;
    if (!strcmp(name, "cholesky")) {
        make_cholesky();
        reset = reset_cholesky;
    } else if (!strcmp(name, "jacobi")) {
        make_waves(JACOBI_STEPS, size * size * sizeof(float) / STENCIL_WIDTH, stencil, run_jacobi);
    } else if (!strcmp(name, "butterfly")) {
        make_waves(BUTTERFLY_WAVES, size * 1024, butterfly, run_butterfly);
    } else if (pattern->name) {
        the = (struct workload){size, pattern->n_data, CELL, allocate(size, sizeof *the.steps),
                                NULL, run_pattern};
        for (size_t i = 0; i < size; i++)
            the.steps[i] = pattern->step(i);
    } else {
        errx(2, "unknown case %s", name);
    }
    the.data = allocate(the.n_data, the.datum_bytes);
    results = allocate(the.n_steps, 1);
    return &the;
}

void workload_set_delay(uint64_t turns)
{
    delay = turns;
}

void workload_reset(void)
{
    memset(results, 0, the.n_steps);
    if (reset)
        reset();
    else
        memset(the.data, 0, the.n_data * the.datum_bytes);
}

uint64_t workload_checksum(void)
{
    uint64_t sum = 0, word;
    for (size_t at = 0; at < the.n_data * the.datum_bytes; at += sizeof word)
        sum = mix(sum, *(uint64_t *)memcpy(&word, the.data + at, sizeof word));
    for (size_t i = 0; i < the.n_steps; i++)
        sum = mix(sum, results[i]);
    return sum;
}

/* Steps are numbered from 1 in these, so that 0 is none. */
struct history {
    uint32_t writer, last_read; /* last_read indexes the list of reads */
};

static void add_edge(struct edges edges, size_t step, uint32_t after)
{
    for (size_t i = edges.first[step]; after && i < edges.first[step + 1]; i++)
        if (edges.earlier[i] == after - 1)
            return;
    if (after)
        edges.earlier[edges.first[step + 1]++] = after - 1;
}

struct edges workload_edges(const struct workload *w)
{
    struct edges edges = {allocate(w->n_steps + 1, sizeof(size_t)),
                          allocate(w->n_steps * (2 * MOST_READS + 1), sizeof(uint32_t))};
    struct history *history = allocate(w->n_data, sizeof *history);
    uint32_t *read_before = allocate(w->n_steps * MOST_READS + 1, sizeof *read_before);
    for (size_t i = 0; i < w->n_steps; i++) {
        const struct step *step = &w->steps[i];
        edges.first[i + 1] = edges.first[i];
        for (size_t r = 0; r < step->n_reads; r++) {
            struct history *h = &history[step->reads[r]];
            add_edge(edges, i, h->writer);
            read_before[i * MOST_READS + r + 1] = h->last_read;
            h->last_read = (uint32_t)(i * MOST_READS + r + 1);
        }
        if (step->target == NO_TARGET)
            continue;
        struct history *h = &history[step->target];
        add_edge(edges, i, h->last_read ? 0 : h->writer); /* readers come after it already */
        for (uint32_t read = h->last_read; read; read = read_before[read])
            add_edge(edges, i, (read - 1) / MOST_READS + 1);
        *h = (struct history){(uint32_t)i + 1, 0};
    }
    free(history);
    free(read_before);
    return edges;
}
