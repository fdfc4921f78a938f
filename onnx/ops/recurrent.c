/* Layers that carry a state from step to step. */
#include "onnx/ops/shared.h"

/* ---- RNN, GRU and LSTM ---- */

enum { INPUT_WEIGHTS = 1, STATE_WEIGHTS, BIASES, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES };
enum { INPUT_SCALE = 8, INPUT_ZERO, STATE_SCALE, STATE_ZERO }; /* if the weights are quantized */
enum { FORWARD, REVERSE, BOTH_WAYS };

/* A cell's `variant` is its number of gates. */
enum { RNN = 1, GRU = 3, LSTM = 4, MOST_FUNCTIONS = 3 };

/* What the loop carries, its sequences, and what is fixed. Its one history is of H. */
enum { H, CELL };
enum { PROJECTED, IS_LIVE };
enum { R, R_SCALE, R_ZERO, LATE_BIAS, PEEPS };

struct function {
    const struct onnx_op *op;
    double parameters[2];
};

static size_t count_functions(const struct onnx_node *node)
{
    return node->op->variant == LSTM ? 3 : node->op->variant == GRU ? 2 : 1;
}

static const char *lacks_function(const struct onnx_node *node)
{
    const struct onnx_attribute *names = onnx_attribute(node, "activations");
    for (size_t i = 0; names && i < names->count; i++)
        if (!onnx_activation(names->strings[i].bytes))
            return names->strings[i].bytes;
    return NULL;
}

/* Those that have a parameter take the next one from its list. */
static void list_functions(struct onnx_call *c, struct function functions[], size_t n)
{
    const struct onnx_attribute *names = onnx_attribute(c->node, "activations");
    const struct onnx_attribute *lists[] = {onnx_attribute(c->node, "activation_alpha"),
                                            onnx_attribute(c->node, "activation_beta")};
    size_t each = count_functions(c->node), used[2] = {0};
    if (names && names->count && names->count < n)
        REFUSE("it needs %zu activations", n);
    for (size_t i = 0; i < n; i++) {
        const char *usual = each > 1 && i % each == 0 ? "Sigmoid" : "Tanh";
        const struct onnx_op *op =
            onnx_activation(names && i < names->count ? names->strings[i].bytes : usual);
        functions[i] = (struct function){op};
        for (size_t j = 0; op->rules && j < 2 && op->rules[j].name; j++)
            functions[i].parameters[j] = lists[j] && used[j] < lists[j]->count
                                             ? lists[j]->reals[used[j]++]
                                             : op->rules[j].fallback;
    }
}

static rill_tensor *applied(struct onnx_call *c, const struct function *f, rill_tensor *x)
{
    return f->op->activate(c, x, f->parameters[0], f->parameters[1]);
}

static rill_tensor *gate(struct onnx_call *c, const struct function *f, rill_tensor *x)
{
    return applied(c, f, HAS("clip") ? F(clip, x, N(-REAL("clip")), N(REAL("clip"))) : x);
}

/* Of a last axis that has one part for each gate. */
static rill_tensor *part(struct onnx_call *c, const struct onnx_loop *loop, rill_tensor *x,
                         int64_t which)
{
    int64_t size = DIM(loop->carried[H], 1);
    return F(narrow, x, -1, which * size, (which + 1) * size);
}

static rill_tensor *times(struct onnx_call *c, rill_tensor *x, rill_tensor *w, rill_tensor *scale,
                          rill_tensor *zero)
{
    return scale ? onnx_dynamic_matmul(c, x, w, scale, zero) : F(matmul, x, w);
}

/* Past its length, a row keeps its state. */
static rill_tensor *updated(struct onnx_call *c, rill_tensor **state, rill_tensor *is_live,
                            rill_tensor *y)
{
    return *state = is_live ? IF(is_live, y, *state) : y;
}

static rill_tensor *peeping(struct onnx_call *c, const struct onnx_loop *loop, rill_tensor *sums,
                            int64_t which, rill_tensor *cell)
{
    rill_tensor *peeps = loop->fixed[PEEPS];
    return onnx_plus(c, part(c, loop, sums, which),
                     peeps ? MUL(part(c, loop, peeps, which), cell) : NULL);
}

static rill_tensor *lstm_step(struct onnx_call *c, struct onnx_loop *loop, rill_tensor *sums,
                              rill_tensor *is_live)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    const struct function *f = loop->context;
    rill_tensor *cell = loop->carried[CELL];
    rill_tensor *in = gate(c, f, peeping(c, loop, sums, INPUT, cell));
    rill_tensor *kept =
        INT("input_forget") ? SUB(N(1), in) : gate(c, f, peeping(c, loop, sums, FORGET, cell));
    cell = updated(c, &loop->carried[CELL], is_live,
                   ADD(MUL(kept, cell), MUL(in, gate(c, f + 1, part(c, loop, sums, CANDIDATE)))));
    return MUL(gate(c, f, peeping(c, loop, sums, OUTPUT, cell)), applied(c, f + 2, cell));
}

static rill_tensor *gru_step(struct onnx_call *c, struct onnx_loop *loop, rill_tensor *x)
{
    enum { UPDATE, RESET, CANDIDATE };
    const struct function *f = loop->context;
    rill_tensor *h = loop->carried[H], *r = loop->fixed[R];
    bool is_linear = INT("linear_before_reset");
    rill_tensor *own = F(matmul, h, is_linear ? r : F(narrow, r, 1, 0, CANDIDATE * DIM(h, 1)));
    rill_tensor *update = gate(c, f, ADD(part(c, loop, x, UPDATE), part(c, loop, own, UPDATE)));
    rill_tensor *reset = gate(c, f, ADD(part(c, loop, x, RESET), part(c, loop, own, RESET)));
    rill_tensor *memory =
        is_linear ? MUL(reset, onnx_plus(c, part(c, loop, own, CANDIDATE), loop->fixed[LATE_BIAS]))
                  : F(matmul, MUL(reset, h), part(c, loop, r, CANDIDATE));
    rill_tensor *candidate = gate(c, f + 1, ADD(part(c, loop, x, CANDIDATE), memory));
    return ADD(MUL(SUB(N(1), update), candidate), MUL(update, h));
}

static void cell_step(struct onnx_call *c, struct onnx_loop *loop, rill_tensor *const now[],
                      rill_tensor *made[])
{
    rill_tensor **state = loop->carried, **given = loop->fixed, *x = now[PROJECTED], *y;
    if (c->node->op->variant == GRU) {
        y = gru_step(c, loop, x);
    } else {
        x = ADD(x, times(c, state[H], given[R], given[R_SCALE], given[R_ZERO]));
        y = state[CELL] ? lstm_step(c, loop, x, now[IS_LIVE]) : gate(c, loop->context, x);
    }
    made[H] = updated(c, &state[H], now[IS_LIVE], y);
}

static rill_tensor *of_way(struct onnx_call *c, size_t input, int64_t way)
{
    bool is_state = input == FIRST_H || input == FIRST_C;
    return IN(input) ? F(select, IN(input), is_state && INT("layout"), way) : NULL;
}

/* As a matrix to multiply by. Quantized ones come transposed already. */
static rill_tensor *weights_of(struct onnx_call *c, size_t input, int64_t way)
{
    return IN(STATE_SCALE) ? of_way(c, input, way) : F(matrix_transpose, of_way(c, input, way));
}

static rill_tensor *backwards(struct onnx_call *c, rill_tensor *x)
{
    return IN(LENGTHS) ? onnx_reversed(c, x, IN(LENGTHS)) : F(flip, x, RILL_AXES(0));
}

/* All the steps' inputs in one product, with every bias that no gate multiplies. */
static void project(struct onnx_call *c, struct onnx_loop *loop, rill_tensor *x, int64_t way)
{
    rill_tensor *y = times(c, x, weights_of(c, INPUT_WEIGHTS, way), of_way(c, INPUT_SCALE, way),
                           of_way(c, INPUT_ZERO, way));
    int64_t width = onnx_times(c->node->op->variant, DIM(loop->carried[H], 1));
    if (DTYPE(y) && DIM(y, 2) != width)
        REFUSE("its weights do not match each other");
    if (IN(BIASES)) {
        rill_tensor *both = VIEW(of_way(c, BIASES, way), 2, width), *second = F(select, both, 0, 1);
        if (INT("linear_before_reset")) {
            loop->fixed[LATE_BIAS] = part(c, loop, second, 2);
            second = onnx_padded(c, F(narrow, second, 0, 0, width / 3 * 2), 0, 0, width / 3, 0);
        }
        y = ADD(y, ADD(F(select, both, 0, 0), second));
    }
    loop->sequences[PROJECTED] = y;
}

static struct onnx_loop run_one_way(struct onnx_call *c, rill_tensor *x, int64_t way,
                                    const struct function *functions)
{
    int64_t steps = DIM(x, 0), rows = DIM(x, 1),
            size = DIM(IN(STATE_WEIGHTS), IN(STATE_SCALE) ? 1 : 2);
    bool goes_back = way || INT("direction") == REVERSE;
    rill_tensor *ends = IN(LENGTHS) ? VIEW(IN(LENGTHS), rows, 1) : NULL;
    rill_tensor *is_live = ends ? F(less, VIEW(POSITIONS(steps), steps, 1, 1), ends) : NULL;
    struct onnx_loop loop = {.sequences = {[IS_LIVE] = is_live},
                             .fixed = {[R] = weights_of(c, STATE_WEIGHTS, way),
                                       [R_SCALE] = of_way(c, STATE_SCALE, way),
                                       [R_ZERO] = of_way(c, STATE_ZERO, way),
                                       [PEEPS] = of_way(c, PEEPHOLES, way)},
                             cell_step,
                             functions};
    for (size_t i = 0; i <= (c->node->op->variant == LSTM); i++)
        loop.carried[i] = IN(FIRST_H + i) ? VIEW(of_way(c, FIRST_H + i, way), rows, size)
                                          : F(zeros, DTYPE(x), RILL_SHAPE(rows, size));
    loop.histories[H] = WANTS(0) ? F(zeros, DTYPE(x), RILL_SHAPE(steps, rows, size)) : NULL;
    /* Reshaping stores it row by row, once, which each step would otherwise do. */
    loop.fixed[R] = F(reshape, VIEW(loop.fixed[R], COUNT(loop.fixed[R])), SHAPE(loop.fixed[R]));
    project(c, &loop, goes_back ? backwards(c, x) : x, way);
    onnx_repeat(c, &loop, steps);
    for (size_t i = H; ends && i <= CELL && loop.carried[i]; i++) /* as in ONNX Runtime */
        loop.carried[i] = IF(F(greater, ends, N(0)), loop.carried[i], N(0));
    if (ends && loop.histories[H])
        loop.histories[H] = IF(is_live, loop.histories[H], N(0));
    if (goes_back && loop.histories[H])
        loop.histories[H] = backwards(c, loop.histories[H]);
    return loop;
}

static rill_tensor *recur(struct onnx_call *c)
{
    size_t ways = 1 + (INT("direction") == BOTH_WAYS), each = count_functions(c->node);
    int64_t time = AXIS(3, INT("layout") != 0);
    struct function functions[2 * MOST_FUNCTIONS];
    list_functions(c, functions, ways * each);
    if (!HAS_RANK(X, 3, 3) || !HAS_RANK(IN(STATE_WEIGHTS), 3, 3) ||
        DIM(IN(STATE_WEIGHTS), 0) != (int64_t)ways)
        return REFUSE("its weights are not for %zu directions", ways);
    if (HAS("clip") && !(REAL("clip") > 0))
        return REFUSE("its clip should be positive");
    rill_tensor *x = time ? PERMUTED(X, 1, 0, 2) : X, *results[CELL + 1][2], *histories[2];
    for (size_t way = 0; way < ways; way++) {
        struct onnx_loop loop = run_one_way(c, x, (int64_t)way, functions + way * each);
        histories[way] = loop.histories[H];
        for (size_t i = H; i <= CELL; i++)
            results[i][way] = loop.carried[i];
    }
    for (size_t i = H; i <= CELL; i++)
        c->out[1 + i] = *results[i] ? F(stack, results[i], ways, time) : NULL;
    rill_tensor *y = *histories ? F(stack, histories, ways, 1) : NULL;
    return y && time ? PERMUTED(y, 2, 0, 1, 3) : y;
}

/* ---- Linear attention, whose state is a matrix for each head ---- */

enum { OUTPUTS, STATES };
enum { QUERIES, KEYS, VALUES, DECAYS, RATES };

/* Its sequences are [steps, batch, heads of the state, some rows, size]. */
static void linear_step(struct onnx_call *c, struct onnx_loop *loop, rill_tensor *const now[],
                        rill_tensor *made[])
{
    rill_tensor *state = *loop->carried;
    state = now[DECAYS] ? MUL(state, F(exp, F(matrix_transpose, now[DECAYS]))) : state;
    rill_tensor *change =
        now[RATES] ? MUL(now[RATES], SUB(now[VALUES], F(matmul, now[KEYS], state))) : now[VALUES];
    made[STATES] = *loop->carried = ADD(state, MUL(F(matrix_transpose, now[KEYS]), change));
    made[OUTPUTS] = F(matmul, now[QUERIES], made[STATES]);
}

/* Each of its `own` heads serves one or more of the state's, or each of those has several of its.
 */
static rill_tensor *by_step(struct onnx_call *c, rill_tensor *x, int64_t own, int64_t heads)
{
    if (!x || !HAS_RANK(x, 3, 3))
        return x;
    int64_t rows = DIM(x, 0), steps = DIM(x, 1), size = onnx_share(c, DIM(x, 2), own, "heads");
    x = PERMUTED(AS(x, RILL_FLOAT32), 1, 0, 2);
    if (own >= heads)
        return VIEW(x, steps, rows, heads, onnx_share(c, own, heads, "heads"), size);
    x = F(broadcast_to, VIEW(x, steps, rows, own, 1, size),
          RILL_SHAPE(steps, rows, own, onnx_share(c, heads, own, "heads"), size));
    return VIEW(x, steps, rows, heads, 1, size);
}

static rill_tensor *linear_attention(struct onnx_call *c)
{
    enum { PAST = 3, DECAY, BETA };
    int64_t groups = INT("kv_num_heads"), heads = INT("v_num_heads") ? INT("v_num_heads") : groups;
    int64_t rule = INT("update_rule"), rows = DIM(X, 0), steps = DIM(X, 1);
    if (rule != !IN(DECAY) + 2 * !IN(BETA))
        return REFUSE("its decay and beta do not match its update_rule");
    struct onnx_loop loop = {
        .sequences = {by_step(c, X, INT("q_num_heads"), heads), by_step(c, IN(1), groups, heads),
                      by_step(c, IN(2), heads, heads), by_step(c, IN(DECAY), heads, heads),
                      by_step(c, IN(BETA), IN(BETA) ? DIM(IN(BETA), 2) : 0, heads)},
        .step = linear_step};
    int64_t depth = DIM(loop.sequences[KEYS], 4), width = DIM(loop.sequences[VALUES], 4);
    rill_shape state = RILL_SHAPE(rows, heads, depth, width);
    rill_dtype kept = DTYPE(IN(PAST) ? IN(PAST) : X);
    *loop.carried =
        IN(PAST) ? AS(F(reshape, IN(PAST), state), RILL_FLOAT32) : F(zeros, RILL_FLOAT32, state);
    loop.histories[OUTPUTS] =
        F(zeros, RILL_FLOAT32,
          RILL_SHAPE(steps, rows, heads, DIM(loop.sequences[QUERIES], 3), width));
    loop.histories[STATES] =
        WANTS(2) ? F(zeros, RILL_FLOAT32, RILL_SHAPE(steps, rows, heads, depth, width)) : NULL;
    onnx_repeat(c, &loop, steps);
    c->out[1] = AS(*loop.carried, kept);
    c->out[2] = WANTS(2) ? AS(PERMUTED(loop.histories[STATES], 1, 0, 2, 3, 4), kept) : NULL;
    rill_tensor *y = PERMUTED(
        VIEW(loop.histories[OUTPUTS], steps, rows, onnx_span(loop.histories[OUTPUTS], 2, 5)), 1, 0,
        2);
    return AS(MUL(y, N(REAL("scale") != 0 ? REAL("scale") : 1 / sqrt((double)depth))), DTYPE(X));
}

#define CELL_RULES                                                                        \
    {"activations", ONNX_STRINGS}, {"activation_alpha", ONNX_FLOATS},                     \
        {"activation_beta", ONNX_FLOATS}, A_FLOAT("clip", 0),                             \
        A_CHOICE("direction", "forward|reverse|bidirectional"), AN_INT("hidden_size", 0), \
        A_FLAG("layout", 0)

/* clang-format off */
const struct onnx_op onnx_recurrent_ops[] = {
    {"GRU", 7, "TTTttt", 2, recur, ROWWISE | WIDENS,
     RULES(CELL_RULES, A_FLAG("linear_before_reset", 0)), lacks_function, .variant = GRU},
    {"LinearAttention", 27, "TTTttt", 3, linear_attention, BATCHED,
     RULES(REQUIRED("q_num_heads", ONNX_INT), REQUIRED("kv_num_heads", ONNX_INT), AN_INT("v_num_heads", 0),
           A_CHOICE("update_rule", "gated_delta|delta|gated|linear"), A_FLOAT("scale", 0), AN_INT("chunk_size", 64))},
    {"LSTM", 7, "TTTttttt", 3, recur, ROWWISE | WIDENS,
     RULES(CELL_RULES, A_FLAG("input_forget", 0)), lacks_function, .variant = LSTM},
    {"RNN", 7, "TTTttt", 2, recur, ROWWISE | WIDENS, RULES(CELL_RULES), lacks_function, .variant = RNN},
    {MS "DynamicQuantizeLSTM", 1, "TTTtttttTTTT", 3, recur, 0,
     RULES(CELL_RULES, A_FLAG("input_forget", 0)), lacks_function, .variant = LSTM},
    {0},
};
/* clang-format on */
