/* A chain of convolutions and poolings. Each part takes some rows of the result, a band at a time,
 * and keeps only the few rows of each earlier stage that the next stage needs. Those stay in its
 * own cache. Where two parts meet within an image, both compute the rows that they share. */
#include "base/shape.h"
#include "kernels/cpu/products/conv.h"

#include <string.h>

enum { MOST_STAGES = 4, FEWEST_PIXELS = 64 /* in a band, unless that is a whole part */ };

struct chain {
    const struct cpu *cpu;
    size_t n;
    const rill_kernel *kernels[MOST_STAGES];
    int64_t rows, per_part, band; /* of the result, through all the images */
    struct convolving stages[MOST_STAGES];
};

/* ---- Geometry ---- */

static const rill_window_axis *rows_axis(const struct chain *c, size_t stage)
{
    return &c->kernels[stage]->windows->axes[1];
}

static int64_t row_bytes(const struct chain *c, size_t stage)
{
    const rill_windows *w = c->kernels[stage]->windows;
    return w->axes[2].output * w->outputs * (int64_t)sizeof(float);
}

/* The most rows of a stage's result that this many of the last one's need. */
static int64_t rows_needed(const struct chain *c, size_t stage, int64_t rows)
{
    for (size_t i = c->n - 1; i > stage; i--) {
        const rill_window_axis *axis = rows_axis(c, i);
        rows = MIN((rows - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1, axis->input);
    }
    return rows;
}

/* Of the stages before `end`, for a band. */
static size_t room_bytes(const struct chain *c, size_t end, int64_t band)
{
    size_t bytes = 0;
    for (size_t i = 0; i < end; i++)
        bytes += ROUND_UP((size_t)(rows_needed(c, i, band) * row_bytes(c, i)), CACHE_LINE);
    return bytes;
}

/* The result, the values, the weights and their packed copy, the bias, and the map's inputs. */
enum { MOST_KERNEL_BUFFERS = 5 + RILL_MAP_MAX_INPUTS };

static size_t count_buffers(const rill_kernel *kernel)
{
    const rill_windows *w = kernel->windows;
    size_t last =
        MAX(MAX(w->values.buffer, w->weights.buffer), MAX(w->bias.buffer, kernel->packed));
    for (size_t i = 0; kernel->after && i < kernel->after->n_inputs; i++)
        last = MAX(last, kernel->after->inputs[i].buffer);
    return last + 1;
}

static bool chain_init(struct chain *c, const struct cpu *cpu, const rill_kernel *kernel)
{
    c->cpu = cpu;
    c->n = 0;
    for (const rill_kernel *k = kernel; k; k = k->source)
        c->n++;
    if (c->n < 2 || c->n > MOST_STAGES)
        return false;
    for (size_t i = c->n; i-- > 0; kernel = kernel->source)
        c->kernels[i] = kernel;
    int64_t images = c->kernels[0]->windows->images, height = rows_axis(c, c->n - 1)->output;
    int64_t workers = (int64_t)cpu->workers;
    c->rows = images * height;
    c->per_part =
        images % workers == 0 || images > 8 * workers ? height : CEIL_DIV(c->rows, workers);
    int64_t most = MIN(c->per_part, height);
    for (c->band = 1;
         c->band < most && room_bytes(c, c->n - 1, c->band + 1) <= cpu->cache_bytes / 2;)
        c->band++;
    c->band = evenly(most, c->band, 1);
    return true;
}

/* ---- Whether it pays ---- */

static bool reads_in_place(const rill_kernel *kernel)
{
    const rill_windows *w = kernel->windows, *before = kernel->source->windows;
    const int64_t *strides = w->values.strides, width = w->axes[2].input;
    for (size_t i = 0; kernel->after && i < kernel->after->n_inputs; i++)
        if (kernel->after->inputs[i].buffer == w->values.buffer)
            return false;
    return w->images == before->images && w->channels == before->outputs &&
           w->axes[1].input == before->axes[1].output && width == before->axes[2].output &&
           !w->values.offset && !images_join_taps(w) && w->values.buffer != w->weights.buffer &&
           w->values.buffer != w->bias.buffer &&
           strides_are_row_major(RILL_SHAPE(w->images, w->axes[1].input, width, w->channels),
                                 (int64_t[]){strides[0], strides[3], strides[4], strides[1]});
}

bool cpu_accepts_chain(const struct cpu *cpu, const rill_kernel *kernel)
{
    struct chain c;
    if (!chain_init(&c, cpu, kernel))
        return false;
    enum { TERMS_PER_STORE = 32 }; /* storing an element for the next kernel costs about as much */
    double apart = 0, chained = 0, weights = 0;
    int64_t height = rows_axis(&c, c.n - 1)->output;
    for (size_t i = 0; i < c.n; i++) {
        const rill_kernel *k = c.kernels[i];
        const rill_windows *w = k->windows;
        if ((k->kind != RILL_KERNEL_CONV && k->kind != RILL_KERNEL_MAX_POOL) ||
            !cpu_accepts_windows(cpu, k) || winograd_suits(cpu, k) || w->axes[0].input > 1 ||
            w->axes[0].output > 1 || (i && !reads_in_place(k)))
            return false;
        double terms = (double)(count_taps(w->axes) * (w->groups ? w->channels / w->groups : 1));
        double each = (double)row_bytes(&c, i) * terms, rows = (double)w->axes[1].output;
        int64_t rest = c.per_part % height, whole = c.per_part / height;
        double stores = i + 1 < c.n ? (double)(row_bytes(&c, i) * TERMS_PER_STORE) : 0;
        apart += (each + stores) * rows * (double)w->images / (double)cpu->workers;
        chained += each * (rows * (double)whole + (rest ? (double)rows_needed(&c, i, rest) : 0)) *
                   (double)CEIL_DIV(CEIL_DIV(c.rows, c.per_part), (int64_t)cpu->workers);
        weights += terms * (double)w->outputs * sizeof(float);
    }
    /* Each band reads all the weights, and each part at least once. */
    bool is_one_band = c.band >= MIN(c.per_part, height);
    return chained <= apart && room_bytes(&c, c.n - 1, c.band) <= cpu->cache_bytes &&
           (is_one_band || weights <= (double)cpu->cache_bytes / 4) &&
           c.band * kernel->windows->axes[2].output >=
               (is_one_band ? 4 * STRIP_ROWS : FEWEST_PIXELS);
}

/* ---- A part ---- */

/* The rows of one image that a stage has in its room. */
struct held {
    char *room;
    int64_t first, end;
};

struct part {
    const struct chain *chain;
    struct cpu alone;
    int64_t image;
    struct held held[MOST_STAGES];
};

/* Where a stage's whole result would start, if its rows lay as the held ones do. */
static void *origin_of(const struct part *p, size_t stage)
{
    int64_t row = p->image * rows_axis(p->chain, stage)->output + p->held[stage].first;
    return (void *)beyond(p->held[stage].room, -row * row_bytes(p->chain, stage));
}

static rill_status compute_rows(struct part *p, size_t stage, int64_t first, int64_t end);

static rill_status hold_rows(struct part *p, size_t stage, int64_t first, int64_t end)
{
    struct held *held = &p->held[stage];
    int64_t kept = MAX(held->end - first, 0), bytes = row_bytes(p->chain, stage);
    if (kept)
        memmove(held->room, held->room + (first - held->first) * bytes, (size_t)(kept * bytes));
    *held = (struct held){held->room, first, MAX(end, first + kept)};
    return first + kept < end ? compute_rows(p, stage, first + kept, end) : RILL_OK;
}

static rill_status compute_rows(struct part *p, size_t stage, int64_t first, int64_t end)
{
    struct convolving c = p->chain->stages[stage];
    const rill_kernel *kernel = c.tiling.kernel;
    const rill_window_axis *axis = &c.w->axes[1];
    void *buffers[MOST_KERNEL_BUFFERS];
    memcpy((void *)buffers, c.tiling.buffers, count_buffers(kernel) * sizeof *buffers);
    if (stage > 0) {
        int64_t top = MIN(MAX(first * axis->stride - axis->before, 0), axis->input);
        int64_t last = (end - 1) * axis->stride + (axis->size - 1) * axis->dilation - axis->before;
        rill_status status = hold_rows(p, stage - 1, top, MIN(last + 1, axis->input));
        if (status)
            return status;
        c.images.first = buffers[c.w->values.buffer] = origin_of(p, stage - 1);
    }
    if (stage + 1 < p->chain->n)
        buffers[0] = origin_of(p, stage);
    c.tiling.cpu = &p->alone;
    c.tiling.buffers = buffers;
    c.first = (p->image * axis->output + first) * c.w->axes[2].output;
    c.count = (end - first) * c.w->axes[2].output;
    convolving_cut(&c);
    c.tiling.per_part = c.tiling.count;
    return tiling_run(&c.tiling);
}

static rill_status chain_part(size_t index, void *context)
{
    const struct chain *c = context;
    struct part p = {c, *c->cpu, -1};
    p.alone.workers = 1;
    size_t bytes = room_bytes(c, c->n - 1, c->band);
    void *room;
    rill_status status = c->cpu->host->borrow(c->cpu->device, bytes, &room);
    if (status)
        return status;
    int64_t height = rows_axis(c, c->n - 1)->output, row = (int64_t)index * c->per_part;
    for (int64_t end = MIN(row + c->per_part, c->rows), n; !status && row < end; row += n) {
        for (size_t i = 0; row / height != p.image && i + 1 < c->n; i++)
            p.held[i] = (struct held){(char *)room + room_bytes(c, i, c->band)};
        p.image = row / height;
        n = MIN(MIN(c->band, end - row), height - row % height);
        status = compute_rows(&p, c->n - 1, row % height, row % height + n);
    }
    c->cpu->host->give_back(c->cpu->device, room, bytes);
    return status;
}

rill_status cpu_chain(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct chain c;
    if (!chain_init(&c, cpu, kernel))
        return cpu->host->fail(RILL_ERR_INVALID, "it is no chain that was accepted");
    rill_status status = RILL_OK;
    size_t closed = c.n;
    for (; closed > 0; buffers += c.kernels[--closed]->source_buffers)
        if ((status = convolving_open(&c.stages[closed - 1], cpu, c.kernels[closed - 1], buffers)))
            break;
    if (!status)
        status =
            cpu->host->split(cpu->device, (size_t)CEIL_DIV(c.rows, c.per_part), chain_part, &c);
    for (size_t i = closed; i < c.n; i++)
        convolving_close(&c.stages[i]);
    return status;
}
