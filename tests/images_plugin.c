/* A device, images:0, that has only the kernels for convolution, pooling and resizing, in float32,
 * and those of quantized_plugin.c. Each is written from what rill/backend.h says of it, as plainly
 * as it can be. */
#include "tests/quantized_plugin.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { AXES = 3 };

/* An element's index: [image, channel, position...]. */
struct index {
    int64_t at[2 + AXES];
};

/* Go on in row-major order. False after the last, which leaves zeros. */
static bool next(int64_t at[], const int64_t dims[], size_t rank)
{
    while (rank-- > 0) {
        if (++at[rank] < dims[rank])
            return true;
        at[rank] = 0;
    }
    return false;
}

static double element(const rill_operand *x, void *const buffers[], const int64_t at[], size_t rank)
{
    int64_t offset = x->offset;
    for (size_t i = 0; i < rank; i++)
        offset += at[i] * x->strides[i];
    return ((const float *)buffers[x->buffer])[offset];
}

#define EACH(axes, field) (axes)[0].field, (axes)[1].field, (axes)[2].field

/* ---- Windows ---- */

/* Turn a window's index into that of what one of its taps reads. False if that is padding. */
static bool find_position(const rill_windows *w, const int64_t tap[AXES], struct index *index)
{
    bool inside = true;
    for (size_t i = 0; i < AXES; i++) {
        const rill_window_axis *a = &w->axes[i];
        int64_t *at = &index->at[2 + i];
        *at = *at * a->stride + tap[i] * a->dilation - a->before;
        inside &= *at >= 0 && *at < a->input;
    }
    return inside;
}

/* The other way. False if no window reads that position with that tap. */
static bool find_window(const rill_windows *w, const int64_t tap[AXES], struct index *index)
{
    bool found = true;
    for (size_t i = 0; i < AXES; i++) {
        const rill_window_axis *a = &w->axes[i];
        int64_t start = index->at[2 + i] + a->before - tap[i] * a->dilation;
        index->at[2 + i] = start / a->stride;
        found &= start >= 0 && start % a->stride == 0 && start / a->stride < a->output;
    }
    return found;
}

static double convolved(const rill_kernel *k, void *const buffers[], struct index result)
{
    const rill_windows *w = k->windows;
    bool forward = k->kind == RILL_KERNEL_CONV;
    int64_t channels = w->channels / w->groups, outputs = w->outputs / w->groups;
    int64_t own = result.at[1], group = own / (forward ? outputs : channels);
    int64_t term[1 + AXES] = {0}, terms[] = {forward ? channels : outputs, EACH(w->axes, size)};
    double total = w->bias.buffer ? element(&w->bias, buffers, &own, 1) : 0;
    do {
        struct index value = result;
        value.at[1] = group * terms[0] + term[0];
        int64_t weight[] = {forward ? own : value.at[1], forward ? term[0] : own % channels,
                            term[1], term[2], term[3]};
        if ((forward ? find_position : find_window)(w, term + 1, &value))
            total += element(&w->values, buffers, value.at, 2 + AXES) *
                     element(&w->weights, buffers, weight, 2 + AXES);
    } while (next(term, terms, 1 + AXES));
    return total;
}

static double pooled(const rill_kernel *k, void *const buffers[], struct index result)
{
    const rill_windows *w = k->windows;
    int64_t tap[AXES] = {0}, taps[] = {EACH(w->axes, size)};
    double largest = -INFINITY, total = 0, count = 0;
    do {
        struct index value = result;
        bool inside = find_position(w, tap, &value), counts = inside || !w->excludes_padding;
        for (size_t i = 0; i < AXES; i++)
            counts &= value.at[2 + i] < w->axes[i].input + w->axes[i].after;
        count += counts;
        if (inside) {
            double x = element(&w->values, buffers, value.at, 2 + AXES);
            largest = x > largest || isnan(x) ? x : largest;
            total += x;
        }
    } while (next(tap, taps, AXES));
    return k->kind == RILL_KERNEL_MAX_POOL ? largest : total / count;
}

/* ---- Resizing ---- */

static double filter_at(const rill_resizing *r, double position, double place, double stretch)
{
    double d = fabs(place - position) / stretch, a = r->cubic;
    const double rounded[] = {[RILL_ROUND_HALF_DOWN] = ceil(position - 0.5),
                              [RILL_ROUND_HALF_UP] = floor(position + 0.5),
                              [RILL_ROUND_DOWN] = floor(position),
                              [RILL_ROUND_UP] = ceil(position)};
    if (r->filter != RILL_CUBIC)
        return r->filter == RILL_LINEAR ? fmax(1 - d, 0) : place == rounded[r->rounding];
    return d < 1   ? (a + 2) * d * d * d - (a + 3) * d * d + 1
           : d < 2 ? a * (d * d * d - 5 * d * d + 8 * d - 4)
                   : 0;
}

/* Of one element of the input, for one of the result, along an axis. */
static double weight_of(const rill_resizing *r, const rill_resize_axis *a, int64_t result,
                        int64_t input)
{
    double position = ((double)result * a->step + a->offset) / a->divisor;
    double own[2] = {0}, all[2] = {0}; /* with what lies outside, and without */
    int64_t reach = (int64_t)(2 * a->stretch) + 2;
    for (int64_t place = (int64_t)position - reach; place <= (int64_t)position + reach; place++) {
        int64_t nearest = place < 0 ? 0 : place >= a->input ? a->input - 1 : place;
        double weight = filter_at(r, position, (double)place, a->stretch);
        for (int i = 0; i <= (place == nearest); i++) {
            own[i] += nearest == input ? weight : 0;
            all[i] += weight;
        }
    }
    bool excludes = r->excludes_outside && all[1] != 0;
    return own[excludes] / all[excludes];
}

static double resized(const rill_kernel *k, void *const buffers[], struct index result)
{
    const rill_resizing *r = k->resizing;
    struct index value = {{result.at[0], result.at[1]}};
    double total = 0;
    do {
        double term = element(&r->values, buffers, value.at, 2 + AXES);
        for (size_t i = 0; i < AXES; i++)
            term *= weight_of(r, &r->axes[i], result.at[2 + i], value.at[2 + i]);
        total += term;
    } while (next(value.at + 2, (int64_t[]){EACH(r->axes, input)}, AXES));
    return total;
}

/* ---- The backend ---- */

static bool accepts(void *state, const rill_kernel *k)
{
    (void)state;
    return quantized_accepts(k) || (k->kind >= RILL_KERNEL_CONV && k->kind <= RILL_KERNEL_RESIZE &&
                                    k->dtype == RILL_FLOAT32);
}

static rill_status run(void *state, const rill_kernel *k, void *const buffers[])
{
    (void)state;
    if (quantized_accepts(k))
        return quantized_run(k, buffers), RILL_OK;
    const rill_windows *w = k->windows;
    const rill_resizing *r = k->resizing;
    struct index index = {0};
    struct index dims = r ? (struct index){{r->images, r->channels, EACH(r->axes, output)}}
                        : k->kind == RILL_KERNEL_CONV_TRANSPOSE
                            ? (struct index){{w->images, w->channels, EACH(w->axes, input)}}
                            : (struct index){{w->images, w->outputs, EACH(w->axes, output)}};
    float *y = buffers[0];
    do
        *y++ = (float)(r ? resized : w->groups ? convolved : pooled)(k, buffers, index);
    while (next(index.at, dims.at, 2 + AXES));
    return RILL_OK;
}

static rill_status count(size_t *n)
{
    *n = 1;
    return RILL_OK;
}

static rill_status open_device(rill_device *device, size_t index, const rill_options *options,
                               rill_device_info *info, void **state)
{
    (void)index, (void)options;
    *info = (rill_device_info){.description = "kernels for images"};
    *state = device;
    return RILL_OK;
}

static void close_device(void *state)
{
    (void)state;
}

static rill_status allocate(void *state, size_t bytes, void **buffer)
{
    (void)state;
    return (*buffer = malloc(bytes)) ? RILL_OK : RILL_ERR_MEMORY;
}

static void release(void *state, void *buffer)
{
    (void)state;
    free(buffer);
}

static rill_status upload(void *state, void *buffer, const void *from, size_t bytes)
{
    (void)state;
    memcpy(buffer, from, bytes);
    return RILL_OK;
}

static rill_status download(void *state, void *buffer, void *to, size_t bytes)
{
    return upload(state, to, buffer, bytes);
}

static rill_status finish(void *state)
{
    (void)state;
    return RILL_OK;
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *host)
{
    static const rill_backend backend = {sizeof backend, count,    NULL,    open_device,
                                         close_device,   allocate, release, upload,
                                         download,       finish,   accepts, run};
    (void)version, (void)host;
    return &backend;
}
