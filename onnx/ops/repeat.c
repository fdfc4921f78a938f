/* A short loop is unrolled into the plan. A long one is a rill_while(), so that the time and the
 * memory for planning do not grow with it. */
#include "onnx/ops/shared.h"

enum { LONGEST_UNROLLED = 16 };

/* The body's inputs are these, and then the loop's tensors that are not NULL. */
enum { GOES_ON, STEP, FIRST_TENSOR, MOST_INPUTS = FIRST_TENSOR + MOST_CARRIED + MOST_FIXED };

struct repeating {
    const struct onnx_call *outer;
    const struct onnx_loop *loop;
    int64_t steps;
};

/* Copies between a list that has gaps and one that has none, and counts what it has copied. */
static size_t pack(rill_tensor *packed[], rill_tensor *const list[], size_t n)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        if (list[i])
            packed[count++] = list[i];
    return count;
}

static size_t unpack(rill_tensor *list[], rill_tensor *const packed[], size_t n)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        if (list[i])
            list[i] = packed[count++];
    return count;
}

static rill_status build_body(rill_scope *s, rill_tensor *const in[], rill_tensor *out[],
                              void *context)
{
    const struct repeating *it = context;
    struct onnx_call *c = &(struct onnx_call){s, it->outer->node, it->outer->model};
    struct onnx_loop loop = *it->loop;
    size_t n_carried = unpack(loop.carried, in + FIRST_TENSOR, MOST_CARRIED);
    unpack(loop.fixed, in + FIRST_TENSOR + n_carried, MOST_FIXED);
    if (rill_scope_set_layer(s, c->node->name))
        return RILL_ERR_MEMORY;
    loop.step(c, &loop, in[STEP]);
    out[STEP] = ADD(in[STEP], N(1));
    out[GOES_ON] = F(less, out[STEP], N(it->steps));
    pack(out + FIRST_TENSOR, loop.carried, MOST_CARRIED);
    return onnx_end_call(c);
}

void onnx_repeat(struct onnx_call *c, struct onnx_loop *loop, int64_t steps)
{
    if (steps <= LONGEST_UNROLLED) {
        for (int64_t t = 0; t < steps; t++)
            loop->step(c, loop, F(full, RILL_INT64, RILL_SHAPE_SCALAR, t));
        return;
    }
    rill_tensor *in[MOST_INPUTS] = {F(ones, RILL_BOOL, RILL_SHAPE_SCALAR),
                                    F(zeros, RILL_INT64, RILL_SHAPE_SCALAR)};
    size_t n_outputs = FIRST_TENSOR + pack(in + FIRST_TENSOR, loop->carried, MOST_CARRIED);
    size_t n_inputs = n_outputs + pack(in + n_outputs, loop->fixed, MOST_FIXED);
    rill_program *body = rill_program_new(rill_device_runtime(rill_scope_device(c->s)), build_body,
                                          n_inputs, n_outputs, &(struct repeating){c, loop, steps});
    rill_status status =
        body ? rill_program_set_options(body, RILL_PROGRAM_OPTIONS(.name = c->node->type))
             : RILL_ERR_MEMORY;
    for (size_t i = FIRST_TENSOR; !status && i < n_outputs; i++)
        status = rill_program_set_input(body, i, RILL_PORT(.flags = RILL_GIVEN_UP));
    rill_tensor *out[MOST_INPUTS];
    if (status || rill_while(c->s, body, in, out))
        onnx_keep_last_error(c);
    else
        unpack(loop->carried, out + FIRST_TENSOR, MOST_CARRIED);
    rill_program_free(body);
}
