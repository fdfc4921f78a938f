#include "kernels/opencl/heavy/tilings.h"

#include <math.h>
#include <stdlib.h>

/* clang-format off */
static const struct tiling of_products[] = {
    /* rows, columns, down, across, slices, depth      the tile */
    {TILED, 8, 16, 16, 8,  1,  16}, /* 128 x 128 */
    {TILED, 8, 8, 16, 16,  1,  16},
    {TILED, 8, 8, 16, 16,  1,   8},
    {TILED, 8, 8, 16,  8,  1,  16}, /* 128 x 64 */
    {TILED, 8, 8, 16,  8,  1,   8},
    {TILED, 8, 4, 16, 16,  1,  16},
    {TILED, 8, 8,  8, 16,  1,  16}, /* 64 x 128 */
    {TILED, 8, 8,  8,  8,  1,   8}, /* 64 x 64 */
    {TILED, 8, 8,  8,  8,  1,  16},
    {TILED, 8, 8,  8,  8,  2,  16},
    {TILED, 8, 4,  8, 16,  1,  16},
    {TILED, 8, 4,  8, 16,  2,  32},
    {TILED, 4, 4, 16, 16,  1,  32},
    {TILED, 8, 4, 16,  8,  1,  16}, /* 128 x 32 */
    {TILED, 8, 4,  8,  8,  2,  32}, /* 64 x 32 */
    {TILED, 8, 4,  8,  8,  4,  64},
    {TILED, 4, 4, 16,  8,  1,  32},
    {TILED, 8, 4,  4,  8,  8, 128}, /* 32 x 32 */
    {TILED, 4, 4,  8,  8,  4,  64},
    {TILED, 4, 4,  8,  8,  2,  32},
    {TILED, 4, 4,  8,  8,  1,  16},
    {TILED, 4, 4, 16,  4,  2,  32}, /* 64 x 16 */
    {TILED, 4, 4,  4,  8,  8, 128}, /* 16 x 32 */
    {TILED, 4, 4,  4,  4, 16, 128}, /* 16 x 16 */
    {TILED, 4, 4,  4,  4,  2,  16},
    {TILED, 4, 4,  4,  2, 32, 256}, /* 16 x 8 */
    {TILED, 4, 4,  1,  8, 32, 128}, /* 4 x 32 */
    {TILED, 4, 4,  1,  2, 32, 256}, /* 4 x 8 */
    {TILED, 1, 4,  1,  8, 32, 128}, /* 1 x 32 */
    {TILED, 1, 1,  1,  8, 32, 512}, /* 1 x 8 */
    {TILED, 4, 4,  8,  1, 16,  64}, /* 32 x 4 */
    {TILED, 1, 1,  8,  1, 32, 512}, /* 8 x 1 */
};

static const struct tiling of_attention[] = {
    /* rows, keys, down, across                        queries x keys */
    {TILED, 4, 4, 16, 16, 1, 1, 1}, /* 64 x 64 */
    {TILED, 4, 4, 16,  8, 1, 1, 1}, /* 64 x 32 */
    {TILED, 4, 2, 16, 16, 1, 1, 1},
    {TILED, 4, 4,  8, 16, 1, 1, 1}, /* 32 x 64 */
    {TILED, 2, 4, 16, 16, 1, 1, 1},
    {TILED, 4, 4,  8,  8, 1, 1, 1}, /* 32 x 32 */
    {TILED, 2, 4, 16,  8, 1, 1, 1},
    {TILED, 4, 2,  8, 16, 1, 1, 1},
    {TILED, 2, 4,  8, 16, 1, 1, 1}, /* 16 x 64 */
    {TILED, 2, 2,  8, 16, 1, 1, 1}, /* 16 x 32 */
    {TILED, 1, 1,  8, 16, 1, 1, 1}, /* 8 x 16 */
    {TILED, 1, 4,  4, 32, 1, 1, 1}, /* 4 x 128 */
    {TILED, 1, 2,  4, 32, 1, 1, 1}, /* 4 x 64 */
    {TILED, 1, 1,  4, 32, 1, 1, 1}, /* 4 x 32 */
    {TILED, 1, 1,  4, 16, 1, 1, 1}, /* 4 x 16 */
    {SERIAL, 16, 64, 1, 1, 1, 1, 1}, /* also the last resort of a GPU */
};
/* clang-format on */

enum { GAP = 4 }; /* the most elements between a tile's terms */

static int64_t size_of(const struct shape *shape)
{
    return (int64_t)type_size((rill_dtype)shape->dtype);
}

static int64_t local_room(const struct device *device)
{
    return (int64_t)(device->local_memory / device->vendor->local_share);
}

/* More than 64 leave too few registers for anything but plain matrices of floats. */
static int64_t most_sums(const struct device *device, const struct shape *shape)
{
    bool is_plain = shape->dtype == RILL_FLOAT32 && !shape->detail && !is_attention(shape);
    return is_plain ? device->vendor->most_sums : clamped(device->vendor->most_sums, 1, 64);
}

/* ---- Products ---- */

static int64_t tile_bytes(const struct shape *shape, const struct tiling *t)
{
    return t->depth * (t->down * t->rows + t->across * t->columns + 2 * GAP) * size_of(shape);
}

/* The 32-bit registers that a work-item's sums take. */
static int64_t sums_of(const struct shape *shape, const struct tiling *t)
{
    return t->rows * t->columns * size_of(shape) / 4;
}

/* About what a compiler gives a work-item, for its sums and its operands. NVIDIA's ignores a
 * lower limit, if a kernel states the size of its groups. */
static int64_t registers_of(const struct shape *shape, const struct tiling *t)
{
    int64_t sums = sums_of(shape, t);
    return sums > 64 ? 256 : sums > 32 ? 152 : sums > 16 ? 128 : 80;
}

int64_t tiling_buffers(const struct device *device, const struct shape *shape,
                       const struct tiling *t)
{
    return 2 * tile_bytes(shape, t) <= local_room(device) ? 2 : 1;
}

int64_t tiling_pass_rows(const struct shape *shape, const struct tiling *t)
{
    /* The largest tiles have no registers to spare. */
    int64_t bytes_for_an_item = group_of(t) * t->rows * t->columns >= 128 * 128 ? 32 : 64;
    return clamped(bytes_for_an_item / size_of(shape) / t->columns, 1, t->rows);
}

/* A core must have room for two groups, so that one can work while the other waits. */
static bool product_fits(const struct device *device, const struct shape *shape,
                         const struct tiling *t)
{
    int64_t size = size_of(shape), room = local_room(device);
    return sums_of(shape, t) <= most_sums(device, shape) &&
           2 * group_of(t) * registers_of(shape, t) <= device->vendor->registers &&
           tile_bytes(shape, t) <= room &&
           group_of(t) * tiling_pass_rows(shape, t) * t->columns * size <= room;
}

/* The predictions' constants are fitted to 4,000 timings of five models' shapes on an H100. */

/* In a core's cycles: to start a wave of groups, to pass a step's barrier, and for the host to
 * launch a second kernel, which a model with small shapes has to wait for. */
enum { START = 6250, STEP = 190, LAUNCH = 24000 };

/* Each as long as this many multiply-adds: reading an element from local memory, bringing it there,
 * finishing a result, and adding a slice's sum to it. */
static const double READING = 1.2, LOADING = 24, FINISHING = 60, JOINING = 4;

/* A group has `steps` of that much `work`, and then its `finish`, in multiply-adds. Each core takes
 * its groups in waves, which are bound by its lanes or by the length of one item's work. */
static double time_of_groups(const struct device *device, const struct tiling *t, int64_t registers,
                             double groups, double steps, double work, double finish)
{
    double resident =
        (double)clamped(device->vendor->registers / registers / group_of(t), 1, INT32_MAX);
    double each = ceil(groups / (double)device->cores), last = fmod(each, resident);
    double alone = START + steps * (STEP + 0.9 * work / (double)group_of(t));
    double busy = (steps * work + finish) / (double)device->vendor->lanes;
    return floor(each / resident) * hypot(alone, resident * busy) +
           (last > 0 ? hypot(alone, last * busy) : 0);
}

static double time_of_product(const struct device *device, const struct shape *shape,
                              const struct tiling *t)
{
    double height = (double)(t->down * t->rows), width = (double)(t->across * t->columns),
           depth = (double)t->depth;
    double count = (double)shape->matrices * (double)t->splits;
    double groups = count * ceil((double)shape->m / height) * ceil((double)shape->n / width);
    double steps = ceil((double)shape->k / (double)t->splits / depth);
    double reads = READING * (double)(t->rows + t->columns) / (double)(t->rows * t->columns);
    double work = depth * (height * width * (1 + reads) + LOADING * (height + width));
    double finish = height * width * (FINISHING + JOINING * (double)t->slices);
    double time = time_of_groups(device, t, registers_of(shape, t), groups, steps, work, finish);
    double sums = count * (double)shape->m * (double)shape->n;
    double joining = LAUNCH + 100 * (double)t->splits + sums / (double)device->cores / 6;
    /* A split's costs are sure and its gain is not, so it must win by a third. */
    return t->splits == 1 ? time : (time + joining) * 4 / 3;
}

static double time_of_direct(const struct device *device, const struct shape *shape)
{
    enum { TERM = 40, TERM_LATENCY = 150 };
    double results = (double)shape->matrices * (double)shape->m * (double)shape->n,
           k = (double)shape->k;
    return hypot(START + k * TERM_LATENCY,
                 results * (k + 4) * TERM / (double)(device->cores * device->vendor->lanes));
}

/* A CPU's tile is six rows of a wide panel. Dot products waste nothing, if they can be vectorised.
 */
static bool suits_serial(const struct shape *shape)
{
    return shape->n >= 8 && shape->m * shape->n > 128 && (shape->m > 3 || !shape->b_along_terms);
}

/* ---- Attention ---- */

int64_t attention_depth(const struct shape *shape)
{
    return power_reaching(shape->k < 8 ? 8 : shape->k, INT64_C(1) << 32);
}

int64_t attention_width(const struct shape *shape, const struct tiling *t)
{
    int64_t least = t->across < 8 ? 8 : t->across;
    return power_reaching(shape->detail < least ? least : shape->detail, INT64_C(1) << 32);
}

static bool attention_fits(const struct device *device, const struct shape *shape,
                           const struct tiling *t)
{
    int64_t queries = t->down * t->rows, keys = t->across * t->columns, group = group_of(t);
    int64_t depth = attention_depth(shape), width = attention_width(shape, t),
            longer = depth > width ? depth : width;
    if (t->method == SERIAL)
        return true;
    int64_t most = most_sums(device, shape);
    int64_t floats = (depth + keys + t->across) * (queries + GAP) + longer * keys +
                     GAP * (depth > keys ? depth : keys) + GAP;
    return floats * 4 <= local_room(device) && 4 * t->rows * t->columns <= most &&
           2 * t->rows * width / t->across <= most &&
           2 * longer * (keys > queries ? keys : queries) / group <= most;
}

static double time_of_attention(const struct device *device, const struct shape *shape,
                                const struct tiling *t)
{
    double queries = (double)(t->down * t->rows), keys = (double)(t->across * t->columns);
    double depth = (double)attention_depth(shape), width = (double)attention_width(shape, t),
           rows = (double)t->rows;
    double groups = (double)shape->matrices * ceil((double)shape->m / queries),
           steps = ceil((double)shape->n / keys);
    if (t->method == SERIAL)
        return INFINITY;
    double of_scores = depth * (1 + READING / rows + READING / (double)t->columns) + 40;
    double of_values = width * (1 + READING / rows + READING * (double)t->across / width);
    double work = keys * (queries * (of_scores + of_values) + LOADING * (depth + width));
    return time_of_groups(device, t, 128, groups, steps, work, 0);
}

/* ---- Lists ---- */

struct ranking {
    size_t count;
    struct ranked {
        double time;
        struct tiling tiling;
    } all[MOST_TILINGS];
};

/* The slowest drops out of a full list. */
static void rank(struct ranking *r, struct tiling tiling, double time)
{
    size_t at = r->count < MOST_TILINGS ? r->count++ : r->count;
    for (; at > 0 && r->all[at - 1].time > time; at--)
        if (at < MOST_TILINGS)
            r->all[at] = r->all[at - 1];
    if (at < MOST_TILINGS)
        r->all[at] = (struct ranked){time, tiling};
}

/* Splitting pays only while cores would be idle, and each part has some steps. */
static void rank_splits(struct ranking *r, const struct device *device, const struct shape *shape,
                        struct tiling t)
{
    enum { MOST_SPLITS = 256, GROUPS_FOR_A_CORE = 4, LEAST_STEPS = 2 };
    double tiles = (double)shape->matrices * (double)pieces(shape->m, t.down * t.rows) *
                   (double)pieces(shape->n, t.across * t.columns);
    for (t.splits = 1; t.splits <= MOST_SPLITS; t.splits += t.splits < 4 ? 1 : t.splits) {
        if (t.splits > 1 &&
            (tiles * (double)t.splits > (double)(GROUPS_FOR_A_CORE * device->cores) ||
             shape->k < t.splits * t.depth * LEAST_STEPS))
            break;
        rank(r, t, time_of_product(device, shape, &t));
    }
}

/* Smaller products gain more from having their maps fused. CLBlast indexes with ints, and a call
 * cannot be cut up for a watchdog. */
bool suits_blas(const struct device *device, const struct shape *shape)
{
    enum { LEAST_SIDE = 1024, PADDING = 256, LEAST_GROUP = 256, LONGEST_SECONDS = 8 };
    if ((shape->kind != RILL_KERNEL_MATMUL && shape->kind != RILL_KERNEL_NARROW_MATMUL) ||
        shape->m < LEAST_SIDE || shape->n < LEAST_SIDE || shape->k < LEAST_SIDE ||
        device->group_size < LEAST_GROUP ||
        (device->vendor->tiles_beat_blas && shape->dtype == RILL_FLOAT32))
        return false;
    double m = (double)shape->m + PADDING, n = (double)shape->n + PADDING,
           k = (double)shape->k + PADDING;
    double count = (double)shape->matrices, size = (double)type_size((rill_dtype)shape->dtype);
    double largest = count * fmax(m * n, k * fmax(m, n)), all = count * (m * k + k * n + m * n);
    return largest < INT32_MAX && largest * size <= (double)device->largest_buffer &&
           2 * all * size <= (double)device->memory &&
           (device->is_cpu || 2 * count * m * n * k / device->least_flops < LONGEST_SECONDS);
}

static void rank_products(struct ranking *r, const struct device *device, const struct shape *shape,
                          int64_t group)
{
    static const struct tiling direct = {DIRECT, 1, 1, 1, 1, 1, 1, 1},
                               serial = {SERIAL, 1, 1, 1, 1, 1, 1, 1},
                               blas = {BLAS, 1, 1, 1, 1, 1, 1, 1};
    rank(r, direct, device->is_serial ? 2 : time_of_direct(device, shape));
    if (device->is_serial)
        rank(r, serial, suits_serial(shape) ? 1 : 3);
    for (size_t i = 0; !device->is_serial && i < COUNT_OF(of_products); i++)
        if (group_of(&of_products[i]) <= group && product_fits(device, shape, &of_products[i]))
            rank_splits(r, device, shape, of_products[i]);
    if (suits_blas(device, shape))
        rank(r, blas, 0);
}

size_t tilings_list(const struct device *device, const struct shape *shape, int64_t group,
                    struct tiling list[MOST_TILINGS])
{
    struct ranking r;
    r.count = 0;
    for (size_t i = 0; is_attention(shape) && i < COUNT_OF(of_attention); i++)
        if (group_of(&of_attention[i]) <= group && attention_fits(device, shape, &of_attention[i]))
            rank(&r, of_attention[i], time_of_attention(device, shape, &of_attention[i]));
    if (!is_attention(shape))
        rank_products(&r, device, shape, group);
    for (size_t i = 0; i < r.count; i++)
        list[i] = r.all[i].tiling;
    return r.count;
}
