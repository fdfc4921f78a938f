/* A short loop is unrolled into the plan. A long one is a rill_for() over a few steps at a time,
 * so that the time and the memory for planning do not grow with it. */
#include "onnx/ops/shared.h"

enum { LONGEST_UNROLLED = 16, TOGETHER = 8 };

/* The body's inputs are the step's number, and then the loop's tensors that are not NULL. */
enum { STEP, FIRST_TENSOR };
enum { N_LISTS = 4, N_CHANGING = 2, MOST_INPUTS = FIRST_TENSOR + N_LISTS * ONNX_LOOP_ROOM };

struct repeating {
    const struct onnx_call *outer;
    const struct onnx_loop *loop;
};

/* Copy the first few lists, which have gaps, to or from one that has none, and count them. */
static size_t copy_lists(struct onnx_loop *loop, size_t n, rill_tensor *to[],
                         rill_tensor *const from[])
{
    rill_tensor **lists[N_LISTS] = {loop->carried, loop->histories, loop->sequences, loop->fixed};
    size_t count = 0;
    for (size_t i = 0; i < n * ONNX_LOOP_ROOM; i++) {
        rill_tensor **entry = &lists[i / ONNX_LOOP_ROOM][i % ONNX_LOOP_ROOM];
        if (*entry && to)
            to[count++] = *entry;
        else if (*entry)
            *entry = from[count++];
    }
    return count;
}

/* Take `n` steps from `first`, which is an int64 of rank 0. */
static void take_steps(struct onnx_call *c, struct onnx_loop *loop, rill_tensor *first, int64_t n)
{
    rill_tensor *places = ADD(first, POSITIONS(n)), *stretches[ONNX_LOOP_ROOM];
    rill_tensor *made[ONNX_LOOP_ROOM][LONGEST_UNROLLED];
    for (size_t i = 0; i < ONNX_LOOP_ROOM; i++)
        stretches[i] = loop->sequences[i] ? F(take, loop->sequences[i], places, 0) : NULL;
    for (int64_t t = 0; t < n; t++) {
        rill_tensor *now[ONNX_LOOP_ROOM], *results[ONNX_LOOP_ROOM] = {0};
        for (size_t i = 0; i < ONNX_LOOP_ROOM; i++)
            now[i] = stretches[i] ? F(select, stretches[i], 0, t) : NULL;
        loop->step(c, loop, now, results);
        for (size_t i = 0; i < ONNX_LOOP_ROOM; i++)
            made[i][t] = results[i];
    }
    for (size_t i = 0; i < ONNX_LOOP_ROOM; i++)
        if (loop->histories[i])
            loop->histories[i] =
                F(update_at, loop->histories[i], 0, first, F(stack, made[i], (size_t)n, 0));
}

static rill_status build_body(rill_scope *s, rill_tensor *const in[], rill_tensor *out[],
                              void *context)
{
    const struct repeating *it = context;
    struct onnx_call *c = &(struct onnx_call){s, it->outer->node, it->outer->model};
    struct onnx_loop loop = *it->loop;
    copy_lists(&loop, N_LISTS, NULL, in + FIRST_TENSOR);
    if (rill_scope_set_layer(s, c->node->name))
        return RILL_ERR_MEMORY;
    take_steps(c, &loop, in[STEP], TOGETHER);
    out[STEP] = ADD(in[STEP], N(TOGETHER));
    copy_lists(&loop, N_CHANGING, out + FIRST_TENSOR, NULL);
    return onnx_end_call(c);
}

void onnx_repeat(struct onnx_call *c, struct onnx_loop *loop, int64_t steps)
{
    int64_t unrolled = steps <= LONGEST_UNROLLED ? steps : steps % TOGETHER;
    if (unrolled > 0)
        take_steps(c, loop, F(zeros, RILL_INT64, RILL_SHAPE_SCALAR), unrolled);
    if (unrolled == steps)
        return;
    rill_tensor *in[MOST_INPUTS] = {F(full, RILL_INT64, RILL_SHAPE_SCALAR, unrolled)};
    size_t n_outputs = FIRST_TENSOR + copy_lists(loop, N_CHANGING, in + FIRST_TENSOR, NULL);
    size_t n_inputs = FIRST_TENSOR + copy_lists(loop, N_LISTS, in + FIRST_TENSOR, NULL);
    rill_program *body = rill_program_new(rill_device_runtime(rill_scope_device(c->s)), build_body,
                                          n_inputs, n_outputs, &(struct repeating){c, loop});
    rill_status status =
        body ? rill_program_set_options(body, RILL_PROGRAM_OPTIONS(.name = c->node->type))
             : RILL_ERR_MEMORY;
    for (size_t i = FIRST_TENSOR; !status && i < n_outputs; i++)
        status = rill_program_set_input(body, i, RILL_PORT(.flags = RILL_GIVEN_UP));
    rill_tensor *out[MOST_INPUTS];
    rill_tensor *rounds = F(full, RILL_INT64, RILL_SHAPE_SCALAR, steps / TOGETHER);
    if (status || rill_for(c->s, rounds, body, in, out))
        onnx_keep_last_error(c);
    else
        copy_lists(loop, N_CHANGING, NULL, out + FIRST_TENSOR);
    rill_program_free(body);
}
