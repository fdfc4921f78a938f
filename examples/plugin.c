/* A backend with one device, example:0, that has memory of its own and does float32 arithmetic.
 * Rill runs whatever it declines on the CPU. It needs only the header:
 *
 *     cc -shared -fPIC $(pkg-config --cflags rill) plugin.c -o rill-backend-example.so
 *     RILL_PLUGIN_PATH=. rill check example:0
 */
#include <rill/backend.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Atomic(const rill_host *) the_host;

/* ---- What every backend needs ---- */

static rill_status count(size_t *n)
{
    *n = 1;
    return RILL_OK;
}

static rill_status open_device(rill_device *device, size_t index, const rill_options *options,
                               rill_device_info *info, void **state)
{
    (void)index, (void)options;
    *info = (rill_device_info){.description = "float32 arithmetic in plain C", .memory = 1 << 30};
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
    *buffer = malloc(bytes);
    return *buffer ? RILL_OK : atomic_load(&the_host)->fail(RILL_ERR_MEMORY, "the device is full");
}

static void release(void *state, void *buffer)
{
    (void)state;
    free(buffer);
}

static rill_status copy(rill_device *device, const char *name, void *to, const void *from,
                        size_t bytes)
{
    const rill_host *host = atomic_load(&the_host);
    int64_t start = host->now();
    memcpy(to, from, bytes);
    host->trace(device, &(rill_span){.queue = "copies",
                                     .category = "copy",
                                     .name = name,
                                     .start = start,
                                     .end = host->now(),
                                     .bytes = bytes});
    return RILL_OK;
}

static rill_status upload(void *state, void *buffer, const void *from, size_t bytes)
{
    return copy(state, "upload", buffer, from, bytes);
}

static rill_status download(void *state, void *buffer, void *to, size_t bytes)
{
    return copy(state, "download", to, buffer, bytes);
}

/* Nothing is ever queued: run() does its work at once. */
static rill_status finish(void *state)
{
    (void)state;
    return RILL_OK;
}

/* ---- One kernel class: maps ---- */

static bool accepts(void *state, const rill_kernel *kernel)
{
    (void)state;
    bool known = kernel->kind == RILL_KERNEL_MAP;
    for (size_t i = 0; known && i < kernel->before->n_steps; i++) {
        const rill_step *step = &kernel->before->steps[i];
        known = step->dtype == RILL_FLOAT32 &&
                (step->opcode == RILL_OP_LOAD || step->opcode == RILL_OP_CONSTANT ||
                 step->opcode == RILL_OP_ADD || step->opcode == RILL_OP_SUBTRACT ||
                 step->opcode == RILL_OP_MULTIPLY);
    }
    return known;
}

static float load(const rill_map *map, const rill_operand *input, void *const buffers[],
                  int64_t index)
{
    int64_t at = input->offset;
    for (size_t axis = map->rank; axis-- > 0; index /= map->dims[axis])
        at += index % map->dims[axis] * input->strides[axis];
    return ((const float *)buffers[input->buffer])[at];
}

static float value_at(const rill_map *map, void *const buffers[], int64_t index)
{
    float values[RILL_MAP_MAX_STEPS] = {0};
    for (size_t i = 0; i < map->n_steps; i++) {
        const rill_step *step = &map->steps[i];
        float a = values[step->args[0]], b = values[step->args[1]];
        switch (step->opcode) {
        case RILL_OP_LOAD:
            values[i] = load(map, &map->inputs[step->args[0]], buffers, index);
            break;
        case RILL_OP_CONSTANT: memcpy(&values[i], step->constant, sizeof(float)); break;
        case RILL_OP_ADD: values[i] = a + b; break;
        case RILL_OP_SUBTRACT: values[i] = a - b; break;
        default: values[i] = a * b;
        }
    }
    return values[map->n_steps - 1];
}

static rill_status run(void *state, const rill_kernel *kernel, void *const buffers[])
{
    (void)state;
    const rill_map *map = kernel->before;
    int64_t elements = 1;
    for (size_t axis = 0; axis < map->rank; axis++)
        elements *= map->dims[axis];
    for (int64_t i = 0; i < elements; i++)
        ((float *)buffers[0])[i] = value_at(map, buffers, i);
    return RILL_OK;
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *host)
{
    static const rill_backend backend = {
        .size = sizeof backend,
        .count = count,
        .open = open_device,
        .close = close_device,
        .allocate = allocate,
        .release = release,
        .upload = upload,
        .download = download,
        .finish = finish,
        .accepts = accepts,
        .run = run,
    };
    atomic_store(&the_host, host);
    return version >= RILL_BACKEND_VERSION ? &backend : NULL;
}
