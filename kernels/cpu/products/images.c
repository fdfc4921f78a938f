#include "kernels/cpu/products/images.h"

#include <string.h>

/* ---- Copying images whose channels are apart ---- */

/* From the first position that any window reads to the last. */
static int64_t extent_of(const rill_window_axis *axis)
{
    return (axis->output - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1;
}

bool images_join_taps(const rill_windows *w)
{
    const rill_window_axis *axis = &w->axes[2];
    return w->groups == 1 && w->channels < 32 && axis->size > 1 && axis->dilation == 1 &&
           extent_of(axis) <= 2 * axis->input + axis->size;
}

struct copying {
    const struct images *images;
    const rill_windows *w;
    const float *values;
    int64_t before;         /* pixels of padding in each row */
    int64_t length, pieces; /* of a piece of a row, and in one */
    int64_t count, per_part;
};

static void copy_piece(const struct copying *it, int64_t piece)
{
    const rill_windows *w = it->w;
    const struct move_loops *moves = it->images->cpu->moves;
    const int64_t *strides = w->values.strides, channels = w->channels;
    int64_t row = piece / it->pieces, start = piece % it->pieces * it->length;
    int64_t width = it->images->axes[2].input, end = MIN(start + it->length, width);
    int64_t first = MIN(MAX(start, it->before), end);
    int64_t last = MAX(MIN(end, it->before + w->axes[2].input), first);
    float *to = (float *)it->images->first + row * width * channels;
    copy_fn *fill = moves->copies[sizeof *to];
    fill(to + start * channels, 1, it->images->padding, 0, (size_t)((first - start) * channels));
    fill(to + last * channels, 1, it->images->padding, 0, (size_t)((end - last) * channels));
    if (first == last)
        return;
    int64_t plane = row / w->axes[1].input;
    const float *from =
        it->values +
        (plane / w->axes[0].input * strides[0] + plane % w->axes[0].input * strides[2] +
         row % w->axes[1].input * strides[3] + (first - it->before) * strides[4]);
    size_t n = (size_t)(last - first);
    to += first * channels;
    if (strides[1] == 1 && strides[4] == channels)
        memcpy(to, from, n * (size_t)channels * sizeof *to);
    else if (strides[4] == 1)
        moves->transposes[sizeof *to](to, channels, from, strides[1], n, (size_t)channels);
    else
        for (int64_t i = 0; i < channels; i++)
            moves->copies[sizeof *to](to + i, channels, from + i * strides[1], strides[4], n);
}

static rill_status copy_part(size_t index, void *context)
{
    const struct copying *it = context;
    int64_t first = (int64_t)index * it->per_part;
    for (int64_t piece = first; piece < MIN(first + it->per_part, it->count); piece++)
        copy_piece(it, piece);
    return RILL_OK;
}

static rill_status copy_images(struct images *images, const rill_windows *w, const float *values,
                               int64_t before)
{
    int64_t width = images->axes[2].input, most = PART_ELEMENTS / 4;
    struct copying it = {images, w, values, before, evenly(width, MAX(most / w->channels, 16), 16)};
    it.pieces = CEIL_DIV(width, it.length);
    it.count = w->images * w->axes[0].input * w->axes[1].input * it.pieces;
    it.per_part = MAX(most / it.length / w->channels, 1);
    images->strides[3] = w->channels * (ptrdiff_t)sizeof *values;
    for (size_t i = 3; i-- > 0;)
        images->strides[i] = images->strides[i + 1] * images->axes[i].input;
    return images->cpu->host->split(images->cpu->device, (size_t)CEIL_DIV(it.count, it.per_part),
                                    copy_part, &it);
}

rill_status images_open(struct images *images, const struct cpu *cpu, const rill_windows *w,
                        void *const buffers[], bool joins_taps, const void *padding)
{
    const float *values = (const float *)buffers[w->values.buffer] + w->values.offset;
    const int64_t *strides = w->values.strides;
    const rill_window_axis *last = &w->axes[2];
    *images = (struct images){cpu, {w->axes[0], w->axes[1], *last}, (const char *)values};
    for (size_t i = 0; i < COUNT_OF(images->strides); i++)
        images->strides[i] = strides[i + (i > 0)] * (ptrdiff_t)sizeof *values;
    bool copies = strides[1] != 1 && w->channels > 1;
    if (joins_taps) {
        images->axes[2] = (rill_window_axis){extent_of(last), last->output, 1, last->stride, 1};
        copies |= strides[4] != w->channels || last->before || extent_of(last) > last->input;
    }
    size_t run = (size_t)(w->channels * (joins_taps ? last->size : 1));
    size_t pixel = ROUND_UP(run * sizeof *values, CACHE_LINE), bytes = 0;
    size_t rows = (size_t)(w->images * w->channels * w->axes[0].input * w->axes[1].input);
    if (copies && __builtin_mul_overflow(rows * sizeof *values, images->axes[2].input, &bytes))
        bytes = PTRDIFF_MAX;
    void *room;
    images->borrowed = pixel + MIN(bytes, PTRDIFF_MAX / 2);
    rill_status status = cpu->host->borrow(cpu->device, images->borrowed, &room);
    if (status)
        return status;
    cpu->moves->copies[sizeof *values](images->padding = room, 1, padding, 0, run);
    if (!copies)
        return RILL_OK;
    images->first = images->padding + pixel;
    if ((status = copy_images(images, w, values, joins_taps ? last->before : 0)))
        images_close(images);
    return status;
}

void images_close(const struct images *images)
{
    images->cpu->host->give_back(images->cpu->device, images->padding, images->borrowed);
}

/* ---- Pointing ---- */

/* To the next in row-major order; true if that is the first again. */
static bool advance(int64_t index[3], int64_t depth, int64_t height, int64_t width)
{
    return (index[2] = (index[2] + 1) * (index[2] + 1 < width)) == 0 &&
           (index[1] = (index[1] + 1) * (index[1] + 1 < height)) == 0 &&
           (index[0] = (index[0] + 1) * (index[0] + 1 < depth)) == 0;
}

/* One tap of `n` windows in a row. */
static void point_along(const struct images *images, const char *image, const int64_t window[3],
                        const int64_t tap[3], int64_t n, ptrdiff_t shift, const char *pointers[])
{
    const rill_window_axis *axes = images->axes;
    int64_t at[3], first = 0, end = n, stride = axes[2].stride;
    for (size_t i = 0; i < 3; i++) {
        at[i] = window[i] * axes[i].stride + tap[i] * axes[i].dilation - axes[i].before;
        first = i < 2 && (at[i] < 0 || at[i] >= axes[i].input) ? n : first;
    }
    const char *padding = images->padding + shift;
    for (int64_t i = 0; i < first; i++)
        pointers[i] = padding;
    while (first < end && at[2] + first * stride < 0)
        pointers[first++] = padding;
    while (first < end && at[2] + (end - 1) * stride >= axes[2].input)
        pointers[--end] = padding;
    if (first == end)
        return;
    const ptrdiff_t *strides = images->strides, step = end - first > 1 ? stride * strides[3] : 0;
    const char *pixel = image + (at[0] * strides[1] + at[1] * strides[2] +
                                 (at[2] + first * stride) * strides[3] + shift);
    images->cpu->elementwise->count((int64_t *)pointers + first, (intptr_t)pixel, step,
                                    (size_t)(end - first));
}

void images_point(const struct images *images, const struct block *block, int64_t first,
                  ptrdiff_t shift, const char *pointers[])
{
    _Static_assert(sizeof *pointers == sizeof(int64_t), "pointers are counted as integers");
    const rill_window_axis *axes = images->axes;
    int64_t window[3], first_tap[3], image = first + block->box.row, run = block->run;
    for (size_t i = 3; i-- > 0; image /= axes[i].output, run /= axes[i].size) {
        window[i] = image % axes[i].output;
        first_tap[i] = run % axes[i].size;
    }
    for (int64_t done = 0, n; done < block->box.rows; done += n) {
        n = MIN(block->box.rows - done, axes[2].output - window[2]);
        int64_t tap[] = {first_tap[0], first_tap[1], first_tap[2]};
        for (int64_t i = 0; i < block->runs; i++) {
            point_along(images, images->first + image * images->strides[0], window, tap, n, shift,
                        pointers + i * block->box.rows + done);
            advance(tap, axes[0].size, axes[1].size, axes[2].size);
        }
        window[2] += n - 1;
        image += advance(window, axes[0].output, axes[1].output, axes[2].output);
    }
}
