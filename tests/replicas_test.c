/* Packed weights with a replica in each NUMA domain. hwloc simulates the machines, so these test
 * which bytes are read, and not where they lie. */
#include "base/shape.h"
#include "base/status.h"
#include "scheduler/workers/worker.h"
#include "tests/array.h"

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define S(...) RILL_SHAPE(__VA_ARGS__)

enum { DOMAINS = 3, SIDE = 512, MATRIX_BYTES = SIDE * SIDE * sizeof(float) };

static rill_random stream;

static void start_on(const char *machine, const rill_options *options)
{
    setenv("HWLOC_SYNTHETIC", machine, 1);
    start(options);
    stream = (rill_random){1};
}

static rill_tensor *noise(rill_dtype dtype, rill_shape shape)
{
    rill_tensor *x = dtype == RILL_UINT8 ? F(random_integers, &stream, dtype, shape, 0, 256)
                                         : F(random_normal, &stream, dtype, shape);
    OK(rill_eval(x));
    return x;
}

/* ---- Each way to read weights ---- */

static const struct kind {
    rill_dtype dtype;
    int64_t x[4], w[4], groups; /* a product has no groups */
    rill_dtype panels;
} kinds[] = {
    {RILL_FLOAT32, {9, 300}, {300, 270}},
    {RILL_FLOAT64, {9, 300}, {300, 270}},
    {RILL_FLOAT32, {9, 300}, {300, 256}, .panels = RILL_FLOAT32},
    {RILL_FLOAT32, {1, 300}, {300, 256}, .panels = RILL_FLOAT32},
    {RILL_FLOAT32, {9, 300}, {300, 256}, .panels = RILL_FLOAT16},
    {RILL_UINT8, {9, 300}, {300, 270}},
    {RILL_UINT8, {1, 128, 6, 6}, {128, 128, 3, 3}, 1},
    {RILL_FLOAT32, {1, 64, 7, 7}, {130, 64, 2, 2}, 1},
    {RILL_FLOAT32, {1, 64, 7, 7}, {128, 64, 2, 2}, 1, RILL_FLOAT32},
    {RILL_FLOAT32, {1, 64, 18, 18}, {128, 64, 3, 3}, 1},               /* by Winograd's method */
    {RILL_FLOAT32, {1, 64, 18, 18}, {128, 64, 3, 3}, 1, RILL_FLOAT32}, /* the same */
    {RILL_FLOAT32, {1, 2048, 4, 4}, {2048, 1, 3, 3}, 2048},
};

struct layer {
    const struct kind *kind;
    rill_tensor *x, *w;
    rill_program *program;
};

static rill_status apply(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *context)
{
    const struct layer *l = context;
    int64_t groups = l->kind->groups;
    if (l->kind->dtype == RILL_UINT8)
        *y = groups ? rill_integer_conv(in, *x, NULL, l->w, NULL, NULL)
                    : rill_integer_matmul(in, *x, NULL, l->w, NULL);
    else
        *y = groups ? rill_conv(in, *x, l->w, NULL, RILL_CONV(.groups = groups))
                    : rill_matmul(in, *x, l->w);
    return RILL_OK;
}

static void layer_open(struct layer *l, const struct kind *kind)
{
    rill_axes own = RILL_AXES(0, 1), stored = RILL_AXES(-1, -2);
    size_t rank = kind->groups ? 4 : 2;
    *l = (struct layer){kind, noise(kind->dtype, (rill_shape){rank, kind->x}),
                        noise(kind->dtype, (rill_shape){rank, kind->w})};
    if (kind->panels && kind->groups)
        l->w = F(moveaxis, F(pack_weights, F(moveaxis, l->w, own, stored)), stored, own);
    else if (kind->panels)
        l->w = F(pack_weights, F(astype, l->w, kind->panels));
    l->program = rill_program_new(rt, apply, 1, 1, l);
}

struct result {
    char bytes[256 * KIB];
};

static void layer_run(struct layer *l, struct result *result)
{
    rill_tensor *y;
    OK(rill_program_run(s, l->program, &l->x, &y));
    memset(result, 0, sizeof *result);
    OK(rill_read(y, result,
                 (size_t)shape_count(rill_shape_of(y)) * rill_dtype_size(rill_dtype_of(y))));
}

/* The replicas are a first run's largest allocation. */
static struct {
    char *address;
    size_t bytes;
} largest;

static void note_largest(const char *line, void *context UNUSED)
{
    const char *size = strstr(line, "requested_bytes: "), *address = strstr(line, "ptr: ");
    size_t bytes = size && address ? strtoull(strchr(size, ' '), NULL, 10) : 0;
    if (bytes > largest.bytes) {
        largest.bytes = bytes;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        largest.address = (char *)(uintptr_t)strtoull(strchr(address, ' '), NULL, 10);
    }
}

TEST_EACH(replicas_give_the_bits_of_one_node, COUNT_OF(kinds), ANYWHERE)
{
    static struct result results[2];
    for (size_t i = 0; i < 2; i++) {
        start_on(i ? "pack:3 numa:1 core:2 pu:1" : "core:6 pu:1", RILL_OPTIONS(.device = "cpu"));
        struct layer l;
        layer_open(&l, &kinds[variant]);
        layer_run(&l, &results[i]);
        EXPECT_EQ(rt->memory.replicated > 0, i);
        rill_program_free(l.program);
        stop();
    }
    EXPECT(!memcmp(&results[0], &results[1], sizeof *results));
}

/* The pool is stopped, and the test plays a worker of each domain. */
TEST_EACH(a_worker_reads_only_its_own_domains_replica, COUNT_OF(kinds), ANYWHERE)
{
    static struct result expected, actual;
    start_on("pack:3 numa:1 core:1 pu:1",
             RILL_OPTIONS(.device = "cpu", .allocator = RILL_ALLOCATOR(.log = note_largest)));
    workers_stop(rt);
    rt->n_threads = 0;
    struct layer l;
    layer_open(&l, &kinds[variant]);
    largest.bytes = 0;
    layer_run(&l, &expected);
    size_t apart = rt->memory.replicated;
    EXPECT_EQ(largest.bytes, DOMAINS * apart);
    char *replicas = largest.address, *sound = memcpy(malloc(apart), replicas, apart);
    for (size_t spoilt = 0; spoilt < DOMAINS; spoilt++) {
        memset(replicas + spoilt * apart, 0, apart);
        for (size_t worker = 0; worker < DOMAINS; worker++) {
            this_thread.seat = &rt->workers[worker];
            this_thread.error = last_error();
            this_thread.seat->occupant = &this_thread;
            layer_run(&l, &actual);
            this_thread.seat->occupant = NULL;
            this_thread.seat = NULL;
            EXPECT_EQ(memcmp(&actual, &expected, sizeof actual) != 0, worker == spoilt);
        }
        memcpy(replicas + spoilt * apart, sound, apart);
    }
    free(sound);
    rill_program_free(l.program);
}

/* ---- Where memory allows ---- */

static rill_status by_two(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *weights)
{
    rill_tensor **w = weights;
    *y = rill_matmul(in, rill_matmul(in, *x, w[0]), w[1]);
    return RILL_OK;
}

static void *allocate(size_t bytes, void *context UNUSED)
{
    return aligned_alloc(CACHE_LINE, bytes);
}

static void release(void *memory, size_t bytes UNUSED, void *context UNUSED)
{
    free(memory);
}

/* Two matrices of 1 MiB. A packed copy takes as much, and replicas a huge page in each domain. */
static const struct {
    const char *machine;
    size_t budget_mib;
    bool is_in_panels, has_allocator;
    size_t copies_mib;
} limits[] = {
    {"core:4 pu:1", .copies_mib = 2},
    {"core:4 pu:1", .is_in_panels = true, .copies_mib = 0},
    {"pack:2 numa:1 core:2 pu:1", .copies_mib = 8},
    {"pack:2 numa:1 core:2 pu:1", .is_in_panels = true, .copies_mib = 8},
    {"pack:2 numa:1 core:2 pu:1", .has_allocator = true, .copies_mib = 2},
    {"pack:2 numa:1(memory=12000000) core:2 pu:1", .copies_mib = 4 + 1},
    {"pack:2 numa:1(memory=4000000) core:2 pu:1", .copies_mib = 2},
    {"pack:2 numa:1(memory=4000000) core:2 pu:1", .is_in_panels = true, .copies_mib = 0},
    {"pack:2 numa:1 core:2 pu:1", 15, .copies_mib = 4 + 1},
    {"pack:2 numa:1 core:2 pu:1", 13, .copies_mib = 2}, /* or the second would have no copy */
};

TEST_EACH(replicas_keep_to_the_nodes_and_the_budget, COUNT_OF(limits), ANYWHERE)
{
    const rill_allocator *own = RILL_ALLOCATOR(.allocate = allocate, .release = release);
    start_on(limits[variant].machine,
             RILL_OPTIONS(.device = "cpu", .memory = limits[variant].budget_mib * MIB,
                          .allocator = limits[variant].has_allocator ? own : NULL));
    rill_tensor *w[2], *y;
    for (size_t i = 0; i < 2; i++) {
        w[i] = noise(RILL_FLOAT32, S(SIDE, SIDE));
        w[i] = limits[variant].is_in_panels ? F(pack_weights, w[i]) : w[i];
    }
    rill_program *program = rill_program_new(rt, by_two, 1, 1, (void *)w);
    size_t reserved = 0;
    for (int64_t rows = 2; rows <= 3; rows++) { /* the second plan shares the first one's */
        rill_tensor *x = noise(RILL_FLOAT32, S(rows, SIDE));
        rill_plan_figures figures = {sizeof figures};
        OK(rill_program_run(s, program, &x, &y));
        OK(rill_eval(y));
        OK(rill_program_figures(s, program, &x, &figures));
        EXPECT_EQ(figures.constant_bytes, 2 * MATRIX_BYTES + limits[variant].copies_mib * MIB);
        EXPECT(rows == 2 || rt->memory.replicated == reserved);
        reserved = rt->memory.replicated;
    }
    rill_program_free(program);
    while (rt->memory.replicated) /* a worker may be the last to let go of the plan */
        sleep_ms(1);
}
