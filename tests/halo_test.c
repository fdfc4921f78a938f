/* Tiles of data, their halos, and splits of tensors. */
#include "tests/array.h"
#include "tests/copies.h"

#define TILING(...) RILL_TILING(.element = sizeof(uint32_t), __VA_ARGS__)
#define DEVICE(name) rill_device_find(rt, name)
#define ON_TEST(what) .variant = RILL_TASK_VARIANT(.backend = "test", .function = (what))

static rill_tiles *tiles_of(rill_data *data, const rill_tiling *tiling)
{
    rill_tiles *tiles = rill_tiles_new(data, tiling);
    EXPECT_THAT(tiles, "%s", rill_last_error());
    return tiles;
}

/* ---- A stencil that any misplaced element changes ---- */

/* Each is a long4 in the kernel. */
struct stencil {
    int64_t length[4], halo[4], begin[4], shape[4], from[4], to[4];
    int64_t corners;
};

static const char source[] =
    "kernel void stir(global const uint *u, global uint *v, long4 length, long4 halo, long4 "
    "begin,\n"
    "                long4 from, long4 to, long corners) {\n"
    "    long x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);\n"
    "    uint sum = 1;\n"
    "    for (long i = -halo.x; i <= halo.x; i++)\n"
    "    for (long j = -halo.y; j <= halo.y; j++)\n"
    "    for (long k = -halo.z; k <= halo.z; k++) {\n"
    "        long4 at = begin + (long4)(x + i, y + j, z + k, 0);\n"
    "        if (all(at.xyz >= 0) && all(at.xyz < length.xyz) && (corners || !!i + !!j + !!k < "
    "2))\n"
    "            sum = sum * 31 + u[from.w + (x + i) * from.x + (y + j) * from.y + (z + k) * "
    "from.z];\n"
    "    }\n"
    "    v[to.w + x * to.x + y * to.y + z * to.z] = sum;\n"
    "}\n";

static uint32_t mixed(const struct stencil *c, const uint32_t *u, const int64_t at[3])
{
    uint32_t sum = 1;
    for (int64_t i = -c->halo[0]; i <= c->halo[0]; i++)
        for (int64_t j = -c->halo[1]; j <= c->halo[1]; j++)
            for (int64_t k = -c->halo[2]; k <= c->halo[2]; k++) {
                int64_t step[] = {i, j, k}, offset = 0;
                bool counts = c->corners || !!i + !!j + !!k < 2;
                for (size_t axis = 0; axis < 3; axis++) {
                    int64_t position = c->begin[axis] + at[axis] + step[axis];
                    counts &= position >= 0 && position < c->length[axis];
                    offset += (at[axis] + step[axis]) * c->from[axis];
                }
                sum = counts ? sum * 31 + u[offset] : sum;
            }
    return sum;
}

TASK(mix)
{
    const struct stencil *c = arg;
    for (int64_t x = 0; x < c->shape[0]; x++)
        for (int64_t y = 0; y < c->shape[1]; y++)
            for (int64_t z = 0; z < c->shape[2]; z++)
                ((uint32_t *)buffers[1])[x * c->to[0] + y * c->to[1] + z * c->to[2]] =
                    mixed(c, buffers[0], (int64_t[]){x, y, z});
    return RILL_OK;
}

static struct stencil stencil_of(const rill_tiling *tiling)
{
    struct stencil c = {.corners = tiling->flags & RILL_CORNERS};
    for (size_t axis = 0; axis < 3; axis++) {
        c.length[axis] = MAX(tiling->shape[axis], 1);
        c.halo[axis] = tiling->halo[axis];
    }
    return c;
}

/* The whole step at once, with no tiles. */
static void mix_serially(const rill_tiling *tiling, uint32_t *u, uint32_t *v)
{
    struct stencil c = stencil_of(tiling);
    int64_t first = 0, stride = 1;
    for (size_t axis = 3; axis-- > 0; stride *= c.length[axis]) {
        c.begin[axis] = tiling->flags & RILL_FRAME ? c.halo[axis] : 0;
        c.shape[axis] = c.length[axis] - 2 * c.begin[axis];
        c.from[axis] = c.to[axis] = stride;
        first += c.begin[axis] * stride;
    }
    OK(mix(NULL, (void *[]){u + first, v + first}, &c));
}

/* Submit it, or with a graph, record it. */
static rill_status submit_mix(rill_group *to_group, rill_graph *graph, const rill_tiling *tiling,
                              const rill_tile_info *from, const rill_tile_info *to,
                              const char *device)
{
    struct stencil c = stencil_of(tiling);
    int64_t u[4] = {[3] = from->device_offset}, v[4] = {[3] = to->device_offset};
    for (size_t axis = 0; axis < 3; axis++) {
        c.begin[axis] = from->begin[axis], c.shape[axis] = from->shape[axis];
        c.from[axis] = from->stride[axis], c.to[axis] = to->stride[axis];
        u[axis] = from->device_stride[axis], v[axis] = to->device_stride[axis];
    }
    rill_value values[] = {RILL_VALUE(c.length), RILL_VALUE(c.halo), RILL_VALUE(c.begin),
                           RILL_VALUE(u),        RILL_VALUE(v),      RILL_VALUE(c.corners)};
    const rill_task *task =
        RILL_TASK(.name = "mix", .cpu = mix, .arg = &c, .arg_size = sizeof c,
                  .device = DEVICE(device),
                  ACCESSES({from->halo, RILL_READ}, {to->data, RILL_WRITE}),
                  .variant =
                      RILL_TASK_VARIANT(.backend = "opencl", .source = source, .kernel = "stir",
                                        .items = {c.shape[0], c.shape[1], c.shape[2]},
                                        .group = {1, 1, 1}, .values = values, .n_values = 6));
    return graph ? rill_graph_add(graph, task) : rill_submit(to_group, task);
}

enum { MOST = 4096 }; /* elements */

/* Two grids, as Rill has them and as a serial run does. */
static struct job {
    rill_tiling tiling;
    size_t bytes;
    uint32_t actual[2][MOST], expected[2][MOST];
    rill_data *data[2];
    rill_tiles *tiles[2];
    const char *const *devices;
    size_t n_devices;
    uint64_t seed;
} job;

static void begin_job(const rill_tiling *tiling, bool is_wrapped)
{
    struct stencil c = stencil_of(tiling);
    job.tiling = *tiling;
    job.bytes = (size_t)(c.length[0] * c.length[1] * c.length[2]) * sizeof(uint32_t);
    for (size_t g = 0; g < 2; g++) {
        for (size_t i = 0; i < job.bytes / sizeof(uint32_t); i++)
            job.actual[g][i] = job.expected[g][i] = (uint32_t)random_next(&job.seed);
        job.data[g] = is_wrapped ? rill_data_wrap(rt, job.actual[g], job.bytes)
                                 : rill_data_new(rt, job.bytes);
        OK(is_wrapped ? RILL_OK : rill_data_write(job.data[g], job.actual[g], job.bytes));
    }
}

static void split_job(void)
{
    for (size_t g = 0; g < 2; g++)
        job.tiles[g] = tiles_of(job.data[g], &job.tiling);
}

static void join_job(void)
{
    for (size_t g = 0; g < 2; g++)
        OK(rill_tiles_free(job.tiles[g]));
}

static void end_job(void)
{
    static uint32_t values[MOST];
    const rill_tiling *t = &job.tiling;
    for (size_t g = 0; g < 2; g++) {
        OK(rill_data_read(job.data[g], values, job.bytes));
        EXPECT_THAT(!memcmp(values, job.expected[g], job.bytes),
                    "shape %ld %ld %ld, tile %ld %ld %ld, halo %ld %ld %ld, flags %lu", t->shape[0],
                    t->shape[1], t->shape[2], t->tile[0], t->tile[1], t->tile[2], t->halo[0],
                    t->halo[1], t->halo[2], t->flags);
    }
    OK(rill_wait(group));
    for (size_t g = 0; g < 2; g++)
        rill_data_release(job.data[g]);
}

static void mix_tile(size_t from, size_t index, const char *device)
{
    OK(submit_mix(group, NULL, &job.tiling, rill_tiles_get(job.tiles[from], index),
                  rill_tiles_get(job.tiles[!from], index), device));
}

/* Two steps, with each task on a device of its own. */
static void mix_twice(rill_group *to, rill_graph *graph)
{
    for (size_t g = 0; g < 2; g++)
        for (size_t i = 0; i < rill_tiles_count(job.tiles[0]); i++)
            OK(submit_mix(to, graph, &job.tiling, rill_tiles_get(job.tiles[g], i),
                          rill_tiles_get(job.tiles[!g], i),
                          job.devices[random_below(&job.seed, job.n_devices)]));
}

static void expect_steps(size_t count)
{
    for (size_t step = 0; step < count; step++)
        mix_serially(&job.tiling, job.expected[step % 2], job.expected[!(step % 2)]);
}

static rill_tiling random_tiling(uint64_t *seed)
{
    rill_tiling tiling = *TILING(.flags = random_below(seed, 4));
    size_t rank = 1 + (random_below(seed, 5) + 1) / 2;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t halo = tiling.halo[axis] = (int64_t)random_below(seed, rank == 3 ? 3 : 4);
        int64_t least = MAX(tiling.flags & RILL_FRAME ? 3 * halo : halo, 1);
        tiling.shape[axis] = least + (int64_t)random_below(seed, rank == 3 ? 8 : 16);
        tiling.tile[axis] =
            random_below(seed, 8) ? MAX(halo, 2) + (int64_t)random_below(seed, 4) : 0;
    }
    return tiling;
}

TASK(mix_by_children)
{
    split_job();
    mix_twice(rill_call_group(call), NULL);
    mix_twice(rill_call_group(call), NULL);
    join_job();
    return RILL_OK;
}

static void run_random_jobs(uint64_t seed, size_t count, const char *const devices[],
                            size_t n_devices)
{
    job = (struct job){.seed = seed, .devices = devices, .n_devices = n_devices};
    for (size_t n = 0; n < count; n++) {
        rill_tiling tiling = random_tiling(&job.seed);
        begin_job(&tiling, n % 2);
        if (n % 3 == 0) {
            OK(SUBMIT(group, mix_by_children, NULL, {job.data[0], RILL_READ_WRITE},
                      {job.data[1], RILL_READ_WRITE}));
        } else {
            rill_graph *graph = n % 3 == 1 ? rill_graph_new(rt) : NULL;
            split_job();
            mix_twice(group, graph);
            OK(graph ? rill_graph_replay(graph, group) : rill_wait(group));
            if (graph)
                OK(rill_graph_replay(graph, group));
            else
                mix_twice(group, NULL);
            join_job();
            rill_graph_free(graph);
        }
        expect_steps(4);
        end_job();
    }
}

TEST_WITH_WORKERS(stencils_match_a_serial_run)
{
    run_random_jobs(1, 60, (const char *[]){"cpu"}, 1);
}

TEST_EACH(stencils_match_a_serial_run_wherever_each_task_runs, 5, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.workers = 2, .check = variant == 2,
                       .device_memory = variant == 3 ? 24 * KIB : 0));
    run_random_jobs(10 + (uint64_t)variant, 18, (const char *[]){test_device, "cpu", "auto"},
                    variant == 0   ? 1
                    : variant == 4 ? 3
                                   : 2);
}

TEST_IF(stencils_match_a_serial_run_on_two_devices, NEEDS_OPENCL | NEEDS_POCL)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    start(RILL_OPTIONS(.workers = 2));
    run_random_jobs(20, 18, (const char *[]){"opencl:0", "opencl:1", "cpu"}, 3);
}

/* ---- What a halo moves. There are 3 x 3 tiles, and number 4 is in the middle. ---- */

enum { ROWS = 10, COLUMNS = 20, MIDDLE = 4, ELEMENT = sizeof(uint32_t) };
enum { ON_DEVICE = (ROWS + 2) * (COLUMNS + 4) * ELEMENT }; /* a tile and its margin */
enum { SIDES = (2 * COLUMNS + 2 * 2 * ROWS) * ELEMENT, CORNERS = 4 * 2 * ELEMENT };

static void begin_nine_tiles(uint64_t flags, size_t device_memory)
{
    RECORD(.workers = 2, .separate_buffers = 1, .device_memory = device_memory);
    begin_job(TILING(.shape = {3L * ROWS, 3L * COLUMNS}, .tile = {ROWS, COLUMNS}, .halo = {1, 2},
                     .flags = flags),
              false);
    split_job();
}

static struct traffic drop_nine_tiles(const char *cause)
{
    OK(rill_wait(group));
    stop(); /* first, so that no join brings anything back */
    join_job();
    rill_data_release(job.data[0]);
    rill_data_release(job.data[1]);
    return recorded_traffic(cause);
}

TEST_EACH(a_halo_uploads_only_its_edges_and_only_once, 2, NEEDS_OPENCL)
{
    begin_nine_tiles(variant ? RILL_CORNERS : 0, 0);
    for (int i = 0; i < 3; i++)
        mix_tile(0, MIDDLE, test_device);
    OK(rill_wait(group));
    OK(rill_data_write(rill_tiles_get(job.tiles[0], 1)->data, job.actual,
                       (size_t)ROWS * COLUMNS * ELEMENT));
    mix_tile(0, MIDDLE, test_device); /* the edge above has changed */
    struct traffic traffic = drop_nine_tiles(NULL);
    EXPECT_EQ(traffic.up, ON_DEVICE + SIDES + variant * CORNERS + COLUMNS * ELEMENT);
    EXPECT_EQ(traffic.down, 0);
}

TEST_EACH(a_halo_downloads_only_its_edges_and_only_once, 2, NEEDS_OPENCL)
{
    begin_nine_tiles(variant ? RILL_CORNERS : 0, 0);
    for (size_t i = 0; i < 9; i++)
        mix_tile(0, i, i == MIDDLE ? "cpu" : test_device);
    for (int i = 0; i < 3; i++)
        mix_tile(1, MIDDLE, "cpu");
    EXPECT_EQ(drop_nine_tiles(NULL).down, SIDES + variant * CORNERS);
}

TEST_IF(steps_on_one_device_move_nothing_after_the_first, NEEDS_OPENCL)
{
    size_t bytes[2];
    for (size_t run = 0; run < 2; run++) {
        begin_nine_tiles(RILL_FRAME | RILL_CORNERS, 0);
        for (size_t i = 0; i < 9; i++)
            OK(rill_prefetch(group, rill_tiles_get(job.tiles[0], i)->data, DEVICE(test_device)));
        OK(rill_wait(group));
        for (size_t step = 0; step < (run ? 20 : 2); step++)
            for (size_t i = 0; i < 9; i++)
                mix_tile(step % 2, i, test_device);
        struct traffic traffic = drop_nine_tiles(NULL);
        EXPECT_EQ(traffic.down, 0);
        bytes[run] = traffic.up;
    }
    EXPECT(bytes[0] > 0);
    EXPECT_EQ(bytes[1], bytes[0]);
}

TEST_IF(a_halo_needs_no_room_for_its_neighbours, NEEDS_OPENCL)
{
    begin_nine_tiles(RILL_CORNERS, 2 * ON_DEVICE + COLUMNS * ELEMENT);
    for (size_t step = 0; step < 4; step++)
        for (size_t i = 0; i < 9; i++)
            mix_tile(step % 2, i, test_device);
    join_job();
    expect_steps(4);
    end_job();
}

/* ---- What a halo waits for ---- */

static uint32_t grid[6][6];

static rill_tiles *nine_tiles(uint64_t flags)
{
    return tiles_of(WRAP(grid),
                    TILING(.shape = {6, 6}, .tile = {2, 2}, .halo = {1, 1}, .flags = flags));
}

static void run_ready_tasks(void)
{
    while (rill_run_ready_task(rt)) {
    }
}

TEST_EACH(a_halo_is_ordered_only_with_the_tiles_that_it_overlaps, 3, ANYWHERE)
{
    static const char *const overlaps[] = {".#.###.#.", "#########", "...###..."};
    start(RILL_OPTIONS(.workers = 1));
    rill_tiles *tiles =
        tiles_of(WRAP(grid), TILING(.shape = {6, 6}, .tile = {2, 2}, .halo = {variant < 2, 1},
                                    .flags = variant ? RILL_CORNERS : 0));
    rill_data *halo = rill_tiles_get(tiles, MIDDLE)->halo, *gate = fresh(8);
    for (size_t i = 0; i < 9; i++) {
        rill_data *tile = rill_tiles_get(tiles, i)->data;
        for (int reader_is_first = 0; reader_is_first < 2; reader_is_first++) {
            rill_access reader = {halo, RILL_READ}, writer = {tile, RILL_READ_WRITE};
            atomic_int first = 0, second = 0;
            OK(rill_data_acquire(gate, RILL_WRITE, &(void *){NULL}));
            OK(SUBMIT(group, count_call, &first, {gate, RILL_READ},
                      reader_is_first ? reader : writer));
            OK(SUBMIT(group, count_call, &second, reader_is_first ? writer : reader));
            run_ready_tasks();
            EXPECT(first == 0 && second == (overlaps[variant][i] == '.'));
            OK(rill_data_relinquish(gate));
            OK(rill_wait(group));
            EXPECT(first == 1 && second == 1);
        }
    }
    OK(rill_tiles_free(tiles));
}

TASK(add_up_halos)
{
    for (size_t i = 0; i < 9; i++)
        *(uint32_t *)arg += ((const uint32_t *)buffers[i])[i < 3 ? 2 * 6 : -6];
    return RILL_OK;
}

TEST(a_task_may_name_many_halos_that_overlap)
{
    start(RILL_OPTIONS(.workers = 1, .check = 1));
    rill_tiles *tiles = nine_tiles(RILL_CORNERS);
    rill_access halos[9];
    for (size_t i = 0; i < 9; i++) {
        OK(rill_data_write(rill_tiles_get(tiles, i)->data, (uint32_t[]){1, 0, 10, 0}, 16));
        halos[i] = (rill_access){rill_tiles_get(tiles, i)->halo, RILL_READ};
    }
    uint32_t total = 0;
    OK(rill_submit(group,
                   RILL_TASK(.cpu = add_up_halos, .arg = &total, .access = halos, .n_access = 9)));
    OK(rill_tiles_free(tiles));
    OK(rill_wait(group));
    EXPECT_EQ(total, 3 * 1 + 6 * 10);
}

TASK(add_above_and_left)
{
    const rill_tile_info *tile = arg;
    EXPECT(buffers[0] == buffers[1]);
    for (int64_t y = 0; y < tile->shape[0]; y++)
        for (int64_t x = 0; x < tile->shape[1]; x++) {
            uint32_t *cell = (uint32_t *)buffers[1] + y * tile->stride[0] + x;
            *cell = cell[-tile->stride[0]] + cell[-1];
        }
    return RILL_OK;
}

TEST_WITH_WORKERS(a_wavefront_updates_tiles_in_place)
{
    static uint32_t paths[17][18];
    rill_tiles *tiles = rill_tiles_wrap(
        rt, paths, TILING(.shape = {17, 18}, .tile = {4, 3}, .halo = {1, 1}, .flags = RILL_FRAME));
    static const uint32_t ones[] = {1, 1, 1, 1};
    for (int64_t i = 1; i < 16; i++) {
        rill_data *above = rill_tiles_find(tiles, 0, i + 1, 0)->data;
        rill_data *left = rill_tiles_find(tiles, i, 0, 0)->data;
        OK(rill_data_write(above, ones, rill_data_size(above)));
        OK(rill_data_write(left, ones, rill_data_size(left)));
    }
    for (size_t i = 0; i < rill_tiles_count(tiles); i++) {
        const rill_tile_info *t = rill_tiles_get(tiles, i);
        OK(SUBMIT(group, add_above_and_left, (void *)t, {t->halo, RILL_READ},
                  {t->data, RILL_READ_WRITE}));
    }
    OK(rill_tiles_free(tiles));
    OK(rill_wait(group));
    EXPECT_EQ(paths[15][16], 300540195); /* 31 choose 15 */
}

/* ---- Tiles as data ---- */

TEST(tiles_are_read_and_written_without_their_gaps)
{
    start(RILL_OPTIONS(.workers = 1, .check = 1));
    char text[] = "a1b1c1d1e1"
                  "a2b2c2d2e2"
                  "a3b3c3d3e3";
    rill_tiles *tiles =
        tiles_of(wrap(text, 30), RILL_TILING(.element = 2, .shape = {3, 5}, .tile = {2, 3}));
    const rill_tile_info *t = rill_tiles_get(tiles, 1);
    EXPECT(rill_tiles_count(tiles) == 4 && t == rill_tiles_find(tiles, 1, 4, 0) &&
           t == rill_data_tile_info(t->data) && t->halo == t->data &&
           !rill_data_tile_info(fresh(1)));
    EXPECT(t->begin[0] == 0 && t->begin[1] == 3 && t->shape[0] == 2 && t->shape[1] == 2 &&
           t->shape[2] == 1 && t->stride[0] == 5 && t->device_stride[0] == 2 && !t->is_dense);
    EXPECT(rill_tiles_get(tiles, 2)->is_dense);
    char read[9] = "";
    OK(rill_data_read(t->data, read, 8));
    EXPECT(!strcmp(read, "d1e1d2e2"));
    OK(rill_read(rill_from_data(s, t->data, RILL_UINT8, RILL_SHAPE(8)), memset(read, 0, 8), 8));
    EXPECT(!strcmp(read, "d1e1d2e2"));

    atomic_int calls = 0; /* so that the next write waits its turn */
    OK(SUBMIT(group, count_call, &calls, {t->data, RILL_READ}));
    OK(rill_data_write(t->data, "D1E1D2E2", 8));
    rill_tiles *columns = tiles_of(rill_tiles_get(tiles, 0)->data,
                                   RILL_TILING(.element = 2, .shape = {2, 3}, .tile = {0, 1}));
    OK(rill_data_write(rill_tiles_get(columns, 1)->data, "B1B2", 4));
    OK(rill_tiles_free(columns));
    OK(rill_tiles_free(tiles));
    OK(rill_wait(group));
    EXPECT(!strcmp(text, "a1B1c1D1E1a2B2c2D2E2a3b3c3d3e3"));
}

TEST(a_last_tile_that_is_thinner_than_the_halo_joins_the_one_before)
{
    start(NULL);
    for (int64_t length = 9; length <= 10; length++) {
        rill_tiles *tiles = tiles_of(fresh((size_t)length * ELEMENT),
                                     TILING(.shape = {length}, .tile = {4}, .halo = {2}));
        EXPECT_EQ(rill_tiles_count(tiles), length == 9 ? 2 : 3);
        EXPECT_EQ(rill_tiles_find(tiles, length - 1, 0, 0)->shape[0], length == 9 ? 5 : 2);
        OK(rill_tiles_free(tiles));
    }
}

TEST(bad_tilings_are_refused)
{
    start(NULL);
    rill_data *data = WRAP(grid);
    const struct {
        const rill_tiling *tiling;
        const char *message;
    } cases[] = {
        {NULL, "the tiling is NULL"},
        {RILL_TILING(.shape = {36}), "no element size"},
        {TILING(.tile = {2}), "no shape"},
        {TILING(.shape = {6, 5}), "is no array of 6 x 5 x 1 elements of 4 bytes"},
        {TILING(.shape = {INT64_MAX, INT64_MAX, 36}), "too many bytes to tile"},
        {TILING(.shape = {6, 0, 6}), "axis 2 has a size, but the shape ends before it"},
        {TILING(.shape = {36}, .halo = {1, 1}), "axis 1 has a size"},
        {TILING(.shape = {-6, -6}), "axis 0 has a negative size"},
        {TILING(.shape = {6, 6}, .halo = {0, -1}), "axis 1 has a negative size"},
        {TILING(.shape = {6, 6}, .tile = {2, 2}, .halo = {3}),
         "halo of 3 is deeper than a tile of 2"},
        {TILING(.shape = {6, 6}, .halo = {INT64_MAX}), "too few for a halo of"},
        {TILING(.shape = {6, 6}, .halo = {3}, .flags = RILL_FRAME), "a halo and a frame of 3"},
        {TILING(.shape = {6, 6}, .flags = 4), "flags 0x4 are unknown"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        REFUSED(rill_tiles_new(data, cases[i].tiling), cases[i].message);
    REFUSED(rill_tiles_new(NULL, TILING(.shape = {36})), "rill_tiles_new");
    REFUSED(rill_tiles_new(fresh((size_t)1 << 40), TILING(.shape = {1L << 38}, .tile = {1})),
            "blocks; there may be 1 to");
    REFUSED(rill_tiles_wrap(rt, grid, TILING(.shape = {1L << 58})), "too many bytes to tile");
    REFUSED(rill_tiles_wrap(rt, grid[1], TILING(.shape = {6})), "overlap");
    REFUSED(rill_tiles_wrap(rt, NULL, TILING(.shape = {6})), "is NULL");
    REFUSED(rill_tiles_get(NULL, 0), "the tiles are NULL");
    REFUSED(rill_tiles_find(NULL, 0, 0, 0), "the tiles are NULL");
    OK(rill_tiles_free(NULL));
}

TEST(misused_tiles_and_halos_are_refused)
{
    start(NULL);
    rill_data *whole = WRAP(grid), *block;
    const rill_tiling *tiling = TILING(.shape = {6, 6}, .tile = {2, 2}, .halo = {1, 1});
    rill_tiles *tiles = tiles_of(whole, tiling);
    const rill_tile_info *t = rill_tiles_get(tiles, MIDDLE);
    rill_call *call;
    REFUSED(rill_tiles_new(whole, tiling), "is split; join it first");
    REFUSED(rill_tiles_get(tiles, 9), "no tile 9 among 9");
    REFUSED(rill_tiles_find(tiles, 0, 6, 0), "index 6 is outside axis 1");
    REFUSED(rill_tiles_new(t->data, TILING(.shape = {4})), "is no array of 4 x 1 x 1");
    REFUSED(rill_tiles_new(t->halo, TILING(.shape = {2, 2})), "can only be named by rill_submit()");
    FAILS(rill_data_split(t->data, 1, NULL, &block), RILL_ERR_INVALID, "has gaps");
    FAILS(rill_data_reduce_by(t->data, RILL_SUM, RILL_UINT32), RILL_ERR_UNSUPPORTED,
          "gaps or a halo");
    FAILS(rill_data_read(t->halo, grid, 16), RILL_ERR_INVALID,
          "the halo of the tile at (2, 2, 0) can only be named");
    FAILS(rill_prefetch(group, t->halo, DEVICE("test:0")), RILL_ERR_INVALID, "can only be named");
    FAILS(rill_submit_tentative(group, RILL_TASK(.cpu = increment, ACCESSES({t->halo, RILL_READ})),
                                &call),
          RILL_ERR_INVALID, "can only be named");
    FAILS(SUBMIT(group, increment, NULL, {t->halo, RILL_READ_WRITE}), RILL_ERR_INVALID,
          "to write the tile, name that too");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "refused");

    rill_graph *graph = rill_graph_new(rt);
    OK(rill_graph_add(graph, RILL_TASK(.cpu = increment, ACCESSES({t->halo, RILL_READ}))));
    OK(rill_data_join(whole));
    rill_tiles *again = tiles_of(whole, tiling);
    OK(rill_tiles_free(tiles)); /* which leaves the second split alone */
    FAILS(rill_data_write(whole, grid, sizeof grid), RILL_ERR_INVALID, "is split");
    FAILS(rill_graph_replay(graph, group), RILL_ERR_INVALID, "has been joined");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "refused");
    rill_graph_free(graph);
    OK(rill_tiles_free(again));
}

/* ---- With the rest of Rill ---- */

TEST(a_failure_reaches_only_the_halos_that_overlap_it)
{
    start(NULL);
    rill_data *whole = fresh(sizeof grid);
    OK(rill_data_write(whole, grid, sizeof grid));
    rill_tiles *tiles = tiles_of(whole, TILING(.shape = {6, 6}, .tile = {2, 2}, .halo = {1, 1}));
    atomic_int calls[9] = {0};
    OK(SUBMIT(group, go_wrong, NULL, {rill_tiles_get(tiles, 0)->data, RILL_WRITE}));
    for (size_t i = 0; i < 9; i++)
        OK(SUBMIT(group, count_call, &calls[i], {rill_tiles_get(tiles, i)->halo, RILL_READ}));
    FAILS(rill_wait(group), RILL_ERR_IO, "on fire");
    for (size_t i = 0; i < 9; i++)
        EXPECT_EQ(calls[i], i != 0 && i != 1 && i != 3);
    OK(rill_tiles_free(tiles));
    FAILS(rill_data_read(whole, grid, sizeof grid), RILL_ERR_IO, "on fire");

    tiles = tiles_of(fresh(sizeof grid), TILING(.shape = {36}, .halo = {1}, .flags = RILL_FRAME));
    OK(rill_data_write(rill_tiles_get(tiles, 0)->data, grid, sizeof grid - 2 * sizeof **grid));
    OK(SUBMIT(group, count_call, calls, {rill_tiles_get(tiles, 0)->halo, RILL_READ}));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "which nothing has written");
    OK(rill_tiles_free(tiles));
}

TASK(spoil_the_element_above)
{
    ((uint32_t *)buffers[0])[-6]++;
    return RILL_OK;
}

TEST(checking_finds_a_write_to_a_halo)
{
    start(RILL_OPTIONS(.check = 1));
    rill_tiles *tiles = nine_tiles(0);
    OK(SUBMIT(group, spoil_the_element_above, NULL,
              {rill_tiles_get(tiles, MIDDLE)->halo, RILL_READ}));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "it declared the tile at (0, 2, 0) as read");
    OK(rill_tiles_free(tiles));
}

TASK(read_halos_by_children)
{
    atomic_int calls = 0;
    rill_group *children = rill_call_group(call);
    OK(SUBMIT(children, count_call, &calls, {rill_tiles_get(arg, 0)->halo, RILL_READ}));
    FAILS(SUBMIT(children, count_call, &calls, {rill_tiles_get(arg, 1)->halo, RILL_READ}),
          RILL_ERR_INVALID, "neither named nor created the tile at");
    FAILS(rill_wait(children), RILL_ERR_INVALID, "refused");
    EXPECT_EQ(calls, 1);
    return RILL_OK;
}

TEST(a_child_may_read_its_parents_halo)
{
    start(NULL);
    rill_tiles *tiles = nine_tiles(0);
    rill_event *event;
    OK(rill_submit(group, RILL_TASK(.cpu = read_halos_by_children, .arg = tiles, .event = &event,
                                    ACCESSES({rill_tiles_get(tiles, 0)->halo, RILL_READ}))));
    OK(rill_event_wait(event));
    rill_event_release(event);
    OK(rill_tiles_free(tiles));
}

/* A device's buffer for a tile of 2 x 2 has rows of 4. */
static rill_status number_the_tile(void *queue UNUSED, void *const buffers[], void *arg)
{
    const rill_tile_info *tile = arg;
    for (int64_t i = 0; i < 4; i++)
        ((uint32_t *)buffers[0])[tile->device_offset + i / 2 * tile->device_stride[0] + i % 2] +=
            (uint32_t)i + 1;
    return RILL_OK;
}

TASK(copy_the_element_above)
{
    *(uint32_t *)arg = ((const uint32_t *)buffers[0])[-6];
    return RILL_OK;
}

TEST(a_plugin_that_cannot_copy_boxes_takes_tiles_but_no_halos)
{
    start(RILL_OPTIONS(.device = "test:0"));
    grid[1][2] = 70;
    rill_tiles *tiles = nine_tiles(0);
    const rill_tile_info *above = rill_tiles_get(tiles, 1);
    rill_access halo = {rill_tiles_get(tiles, MIDDLE)->halo, RILL_READ};
    uint32_t seen[2] = {0};
    OK(rill_submit(group, RILL_TASK(.arg = (void *)above, ACCESSES({above->data, RILL_READ_WRITE}),
                                    ON_TEST(number_the_tile))));
    OK(SUBMIT(group, copy_the_element_above, &seen[0], halo));
    OK(rill_submit(group, RILL_TASK(.cpu = copy_the_element_above, .arg = &seen[1], ACCESSES(halo),
                                    .device = DEVICE("auto"), ON_TEST(number_the_tile))));
    OK(rill_wait(group));
    EXPECT(seen[0] == 73 && seen[1] == 73 && grid[0][3] == 2 && grid[1][3] == 4 && grid[1][4] == 0);
    for (size_t i = 0; i < 2; i++)
        FAILS(rill_submit(group, RILL_TASK(ACCESSES(halo), .device = i ? DEVICE("auto") : NULL,
                                           ON_TEST(number_the_tile))),
              RILL_ERR_UNSUPPORTED, "the backend of test:0 cannot take a halo");
    FAILS(rill_wait(group), RILL_ERR_UNSUPPORTED, "refused");
    OK(rill_tiles_free(tiles));
}

static rill_status queue_nothing(void *queue UNUSED, void *const buffers[] UNUSED, void *arg UNUSED)
{
    return RILL_OK;
}

TEST_IF(a_late_fault_on_a_device_reaches_the_halos_that_overlap_it, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = test_device));
    rill_tiles *tiles = nine_tiles(0);
    rill_data *wrong = rill_data_of(rill_take(s, VECTOR(1, 2), rill_negative(s, INDICES(-7)), 0));
    atomic_int calls = 0;
    OK(rill_submit(
        group,
        RILL_TASK(ACCESSES({wrong, RILL_READ}, {rill_tiles_get(tiles, 1)->data, RILL_READ_WRITE}),
                  .variant = RILL_TASK_VARIANT(.backend = "opencl", .function = queue_nothing))));
    rill_data_release(wrong);
    OK(SUBMIT(group, count_call, &calls, {rill_tiles_get(tiles, MIDDLE)->halo, RILL_READ}));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "index 7 is out of range");
    EXPECT_EQ(calls, 0);
    OK(rill_tiles_free(tiles));
}

/* ---- Tensors ---- */

TEST_IF(a_tensor_is_tiled_for_reading, ON_EACH_DEVICE)
{
    start(RILL_OPTIONS(.workers = 2, .device = test_device));
    const rill_tiling *tiling = TILING(.shape = {9, 11}, .tile = {4, 3}, .halo = {1, 2});
    begin_job(tiling, false);
    rill_scope *inner = rill_scope_new(rt);
    rill_tensor *x = rill_from(inner, RILL_UINT32, RILL_SHAPE(9, 11), job.actual[0], job.bytes);
    rill_data *whole = rill_data_of(rill_bitwise_invert(inner, rill_bitwise_invert(inner, x)));
    job.tiles[0] = tiles_of(whole, tiling);
    job.tiles[1] = tiles_of(job.data[1], tiling);
    OK(rill_data_read(whole, job.actual[1], job.bytes)); /* the whole stays in use */
    EXPECT(!memcmp(job.actual[1], job.actual[0], job.bytes));
    rill_data_release(whole);
    rill_scope_free(inner);
    for (size_t i = 0; i < rill_tiles_count(job.tiles[0]); i++)
        mix_tile(0, i, test_device);
    rill_data *corner = rill_tiles_find(job.tiles[0], 0, 10, 0)->data;
    uint32_t values[4][2];
    OK(rill_read(rill_from_data(s, corner, RILL_UINT32, RILL_SHAPE(4, 2)), values, sizeof values));
    EXPECT(values[0][0] == job.actual[0][9] && values[3][1] == job.actual[0][43]);
    FAILS(rill_data_write(corner, values, sizeof values), RILL_ERR_INVALID, "can only be read");
    join_job();
    expect_steps(1);
    end_job();
}

TASK(read_a_tensors_block)
{
    return rill_data_read(arg, &(float){0}, sizeof(float));
}

TEST(a_tensors_blocks_keep_its_value)
{
    start(NULL);
    rill_scope *inner = rill_scope_new(rt);
    rill_tensor *x = rill_retain(rill_add(inner, VECTOR(1, 2), VECTOR(10, 20)));
    rill_scope_free(inner);
    rill_data *whole = rill_data_of(x), *halves[2], *same;
    OK(rill_data_split(whole, 2, NULL, halves));
    OK(rill_data_split(whole, 1, NULL, &same));
    OK(rill_data_join(whole));
    rill_data_release(whole);
    rill_data_release(same);
    OK(SPAWN(group, read_a_tensors_block, halves[0]));
    OK(rill_wait(group));
    /* With no other reference, this would take the tensor's buffer. */
    rill_tensor *y = rill_slice_update(s, x, 0, 0, 2, 1, VECTOR(5, 6));
    rill_release(x);
    EXPECT_VALUES(y, 5, 6);
    for (size_t i = 0; i < 2; i++) {
        float value;
        OK(rill_data_read(halves[i], &value, sizeof value));
        EXPECT_EQ(value, 11 * (i + 1));
    }
    rill_data_release(halves[0]);
    rill_data_release(halves[1]);
}

TASK(copy_the_element_before)
{
    *(float *)buffers[1] = ((const float *)buffers[0])[-1];
    return RILL_OK;
}

TEST(a_gradient_through_a_halo_is_an_error)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, VECTOR(3, 4)), *gradient;
    rill_data *whole = rill_data_of(x), *cell = fresh(sizeof(float));
    rill_tiles *tiles = tiles_of(whole, TILING(.shape = {2}, .tile = {1}, .halo = {1}));
    rill_data_release(whole);
    OK(SUBMIT(group, copy_the_element_before, NULL, {rill_tiles_get(tiles, 1)->halo, RILL_READ},
              {cell, RILL_WRITE}));
    OK(rill_tiles_free(tiles));
    rill_tensor *y = rill_from_data(s, cell, RILL_FLOAT32, RILL_SHAPE(1));
    EXPECT_VALUES(y, 3);
    FAILS(rill_grad(s, y, &x, 1, &gradient), RILL_ERR_UNSUPPORTED, "through rill_data_of()");
}
