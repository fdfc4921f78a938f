/* A launch takes far longer than a tiny map does. So when several come in a row, the rest are held
 * back, and launched together as code for templates/chain.cl.
 *
 * A map's code starts with a word of its length, its result's buffer and its elements. Each step is
 * a word of its operation and its two operands. For a load those are a buffer and a stride, and the
 * offset follows. So does a constant's value. The fields are bytes, from the least. */
#include "kernels/opencl/call.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_STREAK = 4 }; /* tiny maps in a row, before any is held back */

static const unsigned char operations[] = {
    [RILL_OP_LOAD] = CHAIN_LOAD,         [RILL_OP_CONSTANT] = CHAIN_CONSTANT,
    [RILL_OP_NEGATIVE] = CHAIN_NEGATIVE, [RILL_OP_ABS] = CHAIN_ABS,
    [RILL_OP_SQRT] = CHAIN_SQRT,         [RILL_OP_ADD] = CHAIN_ADD,
    [RILL_OP_SUBTRACT] = CHAIN_SUBTRACT, [RILL_OP_MULTIPLY] = CHAIN_MULTIPLY,
    [RILL_OP_SQUARE] = CHAIN_MULTIPLY,   [RILL_OP_DIVIDE] = CHAIN_DIVIDE,
    [RILL_OP_MAXIMUM] = CHAIN_MAXIMUM,   [RILL_OP_MINIMUM] = CHAIN_MINIMUM,
};

struct chain {
    size_t streak, n_buffers;
    void *buffers[CHAIN_BUFFERS];
    Chain maps;
};

struct chain *chain_new(void)
{
    return calloc(1, sizeof(struct chain));
}

static bool is_tiny(const rill_kernel *k)
{
    const rill_map *map = k->before;
    bool is = k->kind == RILL_KERNEL_MAP && map->rank == 1 && map->dims[0] <= CHAIN_ELEMENTS &&
              map->n_steps <= CHAIN_STEPS;
    for (size_t i = 0; is && i < map->n_steps; i++) {
        const rill_step *step = &map->steps[i];
        is = step->dtype == RILL_FLOAT32 && step->opcode < COUNT_OF(operations) &&
             operations[step->opcode];
    }
    for (size_t i = 0; is && i < map->n_inputs; i++)
        is = (uint64_t)map->inputs[i].strides[0] <= UINT8_MAX &&
             map->inputs[i].offset < INT32_MAX / 2;
    return is;
}

static rill_status open_chain(struct call *call, struct device *device)
{
    static const rill_kernel tiny_maps = {"tiny maps"};
    return call_open(
        call, (struct job){device, &tiny_maps},
        &(struct recipe){FORM_CHAIN, RILL_FLOAT32, .n_sizes = sizeof(Chain) / sizeof(Index)});
}

/* Rill takes the maps for done, so a failure is the device's loss. */
void chain_launch(struct device *device)
{
    struct chain *chain = device->chain;
    if (!chain->maps.length)
        return;
    struct call call;
    rill_status status = open_chain(&call, device);
    status = status
                 ? status
                 : call_enqueue(&call, call.first, 1,
                                (struct own){chain->buffers, CHAIN_BUFFERS, SIZES(&chain->maps)});
    cl_int code = status ? CL_OUT_OF_RESOURCES : queue_count(device, 0);
    device->trouble = device->trouble ? device->trouble : code;
    memset((void *)chain->buffers, 0, sizeof chain->buffers);
    chain->n_buffers = 0;
    chain->maps.length = 0;
}

struct device *chain_ended(void *state)
{
    struct device *device = state;
    chain_launch(device);
    device->chain->streak = 0;
    return device;
}

static size_t place_of(const struct chain *chain, const void *buffer)
{
    size_t i = 0;
    while (i < chain->n_buffers && chain->buffers[i] != buffer)
        i++;
    return i;
}

void chain_let_go(struct device *device, const void *buffer)
{
    if (place_of(device->chain, buffer) < device->chain->n_buffers)
        chain_launch(device);
}

static Index add_buffer(struct chain *chain, void *buffer)
{
    size_t i = place_of(chain, buffer);
    chain->buffers[i] = buffer;
    chain->n_buffers += i == chain->n_buffers;
    return (Index)i;
}

static void append(struct chain *chain, const rill_map *map, void *const buffers[])
{
    Index *start = chain->maps.code + chain->maps.length, *at = start + 1;
    for (const rill_step *step = map->steps; step < map->steps + map->n_steps; step++) {
        Index operation = operations[step->opcode];
        if (step->opcode == RILL_OP_LOAD) {
            const rill_operand *x = &map->inputs[step->args[0]];
            *at++ = operation | add_buffer(chain, buffers[x->buffer]) << 8 | x->strides[0] << 16;
            *at++ = x->offset;
        } else if (step->opcode == RILL_OP_CONSTANT) {
            int32_t bits;
            memcpy(&bits, step->constant, sizeof bits);
            *at++ = operation;
            *at++ = bits;
        } else {
            *at++ = operation | step->args[0] << 8 | step->args[step->n_args - 1] << 16;
        }
    }
    *start = (at - start) | add_buffer(chain, buffers[0]) << 8 | map->dims[0] << 16;
    chain->maps.length += at - start;
}

/* A buffer that the device has yet to use may still fail to be allocated, which Rill must be told.
 */
static bool are_allocated(const rill_map *map, void *const buffers[])
{
    bool are = ((const struct buffer *)buffers[0])->last_batch;
    for (size_t i = 0; i < map->n_inputs; i++)
        are &= ((const struct buffer *)buffers[map->inputs[i].buffer])->last_batch != 0;
    return are;
}

/* A trace needs each kernel by itself. */
bool chain_takes(struct device *device, const rill_kernel *kernel, void *const buffers[])
{
    struct chain *chain = device->chain;
    const rill_map *map = kernel->before;
    struct call call;
    if (!is_tiny(kernel) || device->host->traced_task(device->handle) ||
        (++chain->streak == LEAST_STREAK && open_chain(&call, device))) {
        chain_ended(device);
        return false;
    }
    bool is_taken = chain->streak >= LEAST_STREAK && are_allocated(map, buffers);
    if (!is_taken || chain->n_buffers + map->n_inputs >= CHAIN_BUFFERS ||
        (size_t)chain->maps.length + 2 * map->n_steps >= COUNT_OF(chain->maps.code))
        chain_launch(device);
    if (is_taken)
        append(chain, map, buffers);
    return is_taken;
}
