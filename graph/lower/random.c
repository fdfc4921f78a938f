/* Random numbers: a keyed hash of each element's place in the stream, shaped by further steps of
 * the same map. */
#include "graph/lower/maps.h"

#define STEP(opcode, a, b) step_binary(m, RILL_OP_##opcode, a, b)

struct draw {
    const struct operation *op;
    const struct view *view;
    int key; /* a step */
};

/* `skipped` draws of the stream come before the tensor's first. */
static int bits_after(struct mapping *m, const struct draw *draw, uint64_t skipped)
{
    int place = step_cast(m, step_positions(m, draw->view), RILL_UINT64);
    place = STEP(ADD, place, step_whole(m, draw->op->counter + skipped));
    return STEP(RANDOM, place, draw->key);
}

static int bits(struct mapping *m, const struct draw *draw)
{
    return bits_after(m, draw, 0);
}

/* The top `digits` bits, as a fraction in [0, 1). Every step is exact. */
static int fraction(struct mapping *m, int drawn, int digits, rill_dtype dtype)
{
    int whole = STEP(BITWISE_RIGHT_SHIFT, drawn, step_whole(m, (uint64_t)(64 - digits)));
    whole = step_cast(m, step_cast(m, whole, digits < 32 ? RILL_INT32 : RILL_INT64), dtype);
    return STEP(MULTIPLY, whole, step_number(m, dtype, ldexp(1, -digits)));
}

static int uniform(struct mapping *m, const struct draw *draw)
{
    int value = fraction(m, bits(m, draw), dtypes[draw->view->dtype].digits,
                         dtype_computed(draw->view->dtype));
    return step_cast(m, value, draw->view->dtype);
}

/* Box and Muller's method. Below float64, one draw has the bits for both radius and angle. */
static int normal(struct mapping *m, const struct draw *draw)
{
    rill_dtype dtype = dtype_computed(draw->view->dtype);
    bool wide = dtype == RILL_FLOAT64;
    int radius_digits = wide ? 53 : 40, angle_digits = wide ? 53 : 24;
    int drawn = bits(m, draw), radius = fraction(m, drawn, radius_digits, dtype);
    radius = STEP(ADD, radius, step_number(m, dtype, ldexp(1, -radius_digits)));
    radius = step_unary(m, RILL_OP_LOG, radius);
    radius = step_unary(m, RILL_OP_SQRT, STEP(MULTIPLY, radius, step_number(m, dtype, -2)));
    drawn = wide ? bits_after(m, draw, (uint64_t)view_count(draw->view))
                 : STEP(BITWISE_LEFT_SHIFT, drawn, step_whole(m, (uint64_t)radius_digits));
    int angle = fraction(m, drawn, angle_digits, dtype);
    angle = STEP(MULTIPLY, angle, step_number(m, dtype, 2 * M_PI));
    return step_cast(m, STEP(MULTIPLY, radius, step_unary(m, RILL_OP_COS, angle)),
                     draw->view->dtype);
}

/* The top half of the 128-bit product of a step and a number. */
static int product_top(struct mapping *m, int a, uint64_t b)
{
    int half = step_whole(m, 32), mask = step_whole(m, UINT32_MAX);
    int a_low = STEP(BITWISE_AND, a, mask), a_high = STEP(BITWISE_RIGHT_SHIFT, a, half);
    int b_low = step_whole(m, b & UINT32_MAX), b_high = step_whole(m, b >> 32);
    int carried = STEP(BITWISE_RIGHT_SHIFT, STEP(MULTIPLY, a_low, b_low), half);
    int middle = STEP(ADD, carried, STEP(MULTIPLY, a_high, b_low));
    int other = STEP(BITWISE_AND, middle, mask);
    other = STEP(ADD, other, STEP(MULTIPLY, a_low, b_high));
    int top = STEP(MULTIPLY, a_high, b_high);
    top = STEP(ADD, top, STEP(BITWISE_RIGHT_SHIFT, middle, half));
    return STEP(ADD, top, STEP(BITWISE_RIGHT_SHIFT, other, half));
}

/* The whole part of the range times a fraction of 128 random bits. Its lower 64 come from the same
 * place under another key, so an element still takes one number of the stream. */
static int within_wide_range(struct mapping *m, const struct draw *draw)
{
    const struct draw other_key = {draw->op, draw->view,
                                   step_unary(m, RILL_OP_BITWISE_INVERT, draw->key)};
    int upper = bits(m, draw), one = step_whole(m, 1);
    int spilled = product_top(m, bits(m, &other_key), draw->op->range);
    int rest = STEP(MULTIPLY, upper, step_whole(m, draw->op->range));
    rest = STEP(BITWISE_RIGHT_SHIFT, rest, one); /* both are halved, so their sum keeps its carry */
    rest = STEP(ADD, rest, STEP(BITWISE_RIGHT_SHIFT, spilled, one));
    int carry = STEP(BITWISE_RIGHT_SHIFT, rest, step_whole(m, 63));
    return STEP(ADD, carry, product_top(m, upper, draw->op->range));
}

/* The key is the operand, a uint64 of one element, if there is one. */
int step_random(struct mapping *m, const struct node *node)
{
    static int (*const writers[])(struct mapping *, const struct draw *) = {
        [RANDOM_BITS] = bits,
        [RANDOM_UNIFORM] = uniform,
        [RANDOM_NORMAL] = normal,
        [RANDOM_BELOW] = within_wide_range,
    };
    int key = node->n_operands ? step_operand(m, node->operands, RILL_UINT64)
                               : step_whole(m, node->op->seed);
    return writers[node->op->distribution](m, &(struct draw){node->op, &node->results->view, key});
}
