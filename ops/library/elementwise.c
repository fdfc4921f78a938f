/* The element-wise ops, generated from their rows in the table. */
#include "ops/library/custom.h"
#include "ops/library/objects.h"
#include "ops/op.h"
#include "ops/record.h"
#include "ops/tiny.h"
#include "ops/weak.h"

#include <string.h>

/* ---- What is too long for a row ---- */

static rill_tensor *whole_reciprocal(rill_scope *s, rill_tensor *x)
{
    rill_tensor *one =
        asserted(s, F(all, x, RILL_ALL_AXES, false), "an integer 0 has no reciprocal");
    return IF(AND(one, EQ(F(abs, x), N(1))), x, N(0));
}

/* Neighbouring floats of one sign have neighbouring bit patterns. */
static rill_tensor *next_after(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    if (is_error(a = build_stored(s, a)))
        return a;
    const struct dtype_info *info = &dtypes[a->dtype];
    rill_tensor *bits = F(bitcast, a, dtype_with(RILL_KIND_SIGNED, info->size), tensor_shape(a));
    rill_tensor *outwards = EQ(F(less, a, b), F(greater, a, N(0)));
    bits = IF(outwards, ADD(bits, N(1)), SUB(bits, N(1)));
    rill_tensor *least = F(copysign, N(ldexp(1, 2 - info->bias - info->digits)), b);
    rill_tensor *next = IF(EQ(a, N(0)), least, F(bitcast, bits, a->dtype, tensor_shape(bits)));
    return IF(OR(EQ(a, b), F(isnan, b)), b, IF(F(isnan, a), a, next));
}

/* Through e^-|x|, which cannot overflow. */
static rill_tensor *logistic(rill_scope *s, rill_tensor *x)
{
    rill_tensor *small = F(exp, NEG(F(abs, x)));
    return DIV(IF(F(less, x, N(0)), small, N(1)), ADD(small, N(1)));
}

/* The bound keeps -infinity from being multiplied by 0. */
static rill_tensor *silu(rill_scope *s, rill_tensor *x)
{
    return MUL(F(maximum, x, N(-dtypes[x->dtype].max)), F(sigmoid, x));
}

/* g x / (x^2 + other^2) */
static rill_tensor *over_square_norm(rill_scope *s, rill_tensor *g, rill_tensor *x,
                                     rill_tensor *other)
{
    rill_tensor *norm = F(hypot, x, other);
    return IF(EQ(norm, N(0)), N(0), DIV(MUL(g, DIV(x, norm)), norm));
}

/* Two factors on opposite sides of 1 go first, so it stays in range if the product does. */
static rill_tensor *product_in_range(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *c)
{
    rill_tensor *are_alike = EQ(F(less, F(abs, a), N(1)), F(less, F(abs, b), N(1)));
    return MUL(MUL(a, IF(are_alike, c, b)), IF(are_alike, b, c));
}

/* g b a^(b - 1). With a negative b that power may overflow where the product does not, so its last
 * step is then a division. A constant b needs none of the choices. */
static rill_tensor *base_gradient(rill_scope *s, rill_tensor *g, rill_tensor *a, rill_tensor *b)
{
    double known = tensor_is_constant(b) ? tensor_op(b)->number : 0;
    if (known == 0 || !isfinite(known)) {
        rill_tensor *divides = AND(AND(F(less, b, N(0)), F(isfinite, b)), F(not_equal, a, N(0)));
        g = product_in_range(s, g, F(pow, a, IF(divides, b, SUB(b, N(1)))), b);
        return IF(EQ(b, N(0)), N(0), DIV(g, IF(divides, a, N(1))));
    }
    bool is_small = fabs(known) < 1;
    g = MUL(is_small ? MUL(g, b) : g, F(pow, a, known < 0 ? b : SUB(b, N(1))));
    if (known < 0)
        g = DIV(g, known == trunc(known) ? a : F(abs, a)); /* only a whole power keeps -0's sign */
    return is_small ? g : MUL(g, b);
}

static rill_tensor *complex_base_gradient(rill_scope *s, rill_tensor *g, rill_tensor *a,
                                          rill_tensor *b)
{
    return IF(EQ(b, N(0)), N(0), product_in_range(s, g, F(pow, a, SUB(b, N(1))), b));
}

/* g y log a, where y is a^b */
static rill_tensor *exponent_gradient(rill_scope *s, rill_tensor *g, rill_tensor *a, rill_tensor *b,
                                      rill_tensor *y)
{
    rill_tensor *is_flat = AND(EQ(a, N(0)), F(greater_equal, F(real, b), N(0)));
    return product_in_range(s, g, y, IF(is_flat, N(0), F(log, a)));
}

static rill_tensor *times_i(rill_scope *s, rill_tensor *z)
{
    return F(complex, NEG(F(imag, z)), F(real, z));
}

/* z / |z| moves only along the unit circle, so the part of `g` in that direction is passed on. */
static rill_tensor *along_circle(rill_scope *s, rill_tensor *g, rill_tensor *z)
{
    rill_tensor *unit = F(sign, z), *size = F(abs, z);
    rill_tensor *along = F(imag, MUL(g, F(conj, unit)));
    return MUL(times_i(s, unit), DIV(along, IF(EQ(size, N(0)), N(1), size)));
}

/* In factors, which lose nothing near 1. */
static rill_tensor *one_less_square(rill_scope *s, rill_tensor *x)
{
    return MUL(SUB(N(1), x), ADD(N(1), x));
}

static bool is_complex(const rill_tensor *x)
{
    return !is_error(x) && dtype_is(x->dtype, KIND_COMPLEX);
}

/* On a branch cut, the sign of a zero imaginary part tells the side. Subtracting a real number
 * keeps that sign, where adding one would not. */
static rill_tensor *root_of_one_less_square(rill_scope *s, rill_tensor *x)
{
    if (is_complex(x))
        return MUL(F(sqrt, NEG(SUB(x, N(1)))), F(sqrt, SUB(x, N(-1))));
    return F(sqrt, one_less_square(s, x));
}

static rill_tensor *root_of_square_less_one(rill_scope *s, rill_tensor *x)
{
    if (is_complex(x))
        return MUL(F(sqrt, SUB(x, N(1))), F(sqrt, SUB(x, N(-1))));
    rill_tensor *size = F(abs, x);
    return MUL(F(sqrt, SUB(size, N(1))), F(sqrt, ADD(size, N(1))));
}

/* How often `b` was taken from `a` to leave `rest`. At infinities floor_divide says otherwise. */
static rill_tensor *times_taken(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *rest)
{
    return IF(AND(F(isinf, a), F(not_equal, b, N(0))), N(NAN),
              IF(F(isinf, rest), N(-1), F(floor_divide, a, b)));
}

static rill_tensor *gelu_slope(rill_scope *s, rill_tensor *x)
{
    rill_tensor *density = MUL(F(exp, MUL(F(square, x), N(-0.5))), N(M_2_SQRTPI * M_SQRT1_2 / 2));
    return ADD(MUL(ADD(F(erf, MUL(x, N(M_SQRT1_2))), N(1)), N(0.5)), MUL(x, density));
}

static rill_tensor *silu_slope(rill_scope *s, rill_tensor *x)
{
    rill_tensor *gate = F(sigmoid, x);
    return MUL(gate, ADD(N(1), MUL(x, SUB(N(1), gate))));
}

/* ---- The notation of the rows ---- */

struct row;

/* One use of an op. */
struct site {
    rill_scope *s;
    const struct row *row;
    rill_tensor *const *operands;
    rill_tensor *widened[2], *compared[2];
    rill_dtype dtype; /* the operands', promoted */
    rill_shape shape;
};

struct row {
    struct op op;
    size_t n_operands;
    enum gives gives;
    rill_tensor *(*value)(rill_scope *s, struct site *site);
    struct rule rule;
};

struct memo {
    const struct row *row;
    rill_dtype dtype;
};

/* Only `where` has three operands, and its first is the condition. */
static size_t first_value(const struct row *row)
{
    return row->n_operands == 3;
}

static rill_dtype result_dtype(const struct site *site)
{
    switch (site->row->gives) {
    case GIVES_BOOL: return RILL_BOOL;
    case GIVES_REAL: return dtype_real(site->dtype);
    case GIVES_COMPLEX: return dtype_promote(site->dtype, RILL_COMPLEX64);
    default: return site->dtype;
    }
}

/* What is composed is computed wide, and rounded once at its end. */
static rill_tensor *widened(struct site *site, size_t which)
{
    rill_scope *s = site->s;
    if (!site->widened[which]) {
        rill_tensor *x = site->operands[first_value(site->row) + which];
        site->widened[which] =
            dtype_is(site->dtype, KIND_FLOAT) ? WIDENED(x, site->dtype) : F(astype, x, site->dtype);
    }
    return site->widened[which];
}

static rill_tensor *kernel(const struct site *site, rill_opcode opcode)
{
    rill_tensor *tiny = tiny_map(site->s, opcode, site->operands, site->row->n_operands,
                                 site->dtype, result_dtype(site), site->shape);
    if (tiny)
        return tiny;
    struct held held = {{site->row->op.name, .opcode = opcode, .operand_dtype = site->dtype}};
    for (size_t i = 0; i < site->row->n_operands; i++)
        held.operands[i] = site->operands[i];
    return build_held(site->s, result_dtype(site), site->shape, held);
}

/* A constant exponent is checked at once, and any other when its values are known. */
static rill_tensor *whole_power(const struct site *site)
{
    static const char message[] = "an integer cannot be raised to a negative power";
    rill_scope *s = site->s;
    rill_tensor *exponent = site->operands[1], *y = kernel(site, RILL_OP_POW);
    if (is_error(y) || tensor_count(y) == 0 || dtype_is(exponent->dtype, RILL_KIND_UNSIGNED))
        return y;
    if (tensor_is_constant(exponent))
        return tensor_op(exponent)->number < 0 && refuse(s, message) ? scope_fail(s) : y;
    rill_tensor *allowed = F(all, F(greater_equal, exponent, N(0)), RILL_ALL_AXES, false);
    return IF(asserted(s, allowed, message), y, N(0));
}

#define A widened(site, 0)
#define B widened(site, 1)
#define CONDITION site->operands[0]
#define STORED(x) F(astype, x, site->dtype)
#define G WIDENED(back->g, site->dtype)
#define Y WIDENED(back->y, site->dtype)
#define IS(kind) dtype_is(site->dtype, KIND_##kind)
#define KERNEL(opcode) kernel(site, RILL_OP_##opcode)
#define ZERO F(zeros_like, G)
#define NONE NULL
/* A tie shares the gradient equally. */
#define UNLESS_LESS(a, b) IF(F(less, a, b), N(0), IF(EQ(a, b), MUL(G, N(0.5)), G))

enum {
    KEEPS_0 = READS_NO_VALUES,
    KEEPS_A = READS_FIRST,
    KEEPS_B = READS_SECOND,
    KEEPS_Y = READS_RESULT,
    KEEPS_Z = READS_COMPLEX,
    KEEPS_AB = KEEPS_A | KEEPS_B,
    KEEPS_AY = KEEPS_A | KEEPS_Y,
    KEEPS_BY = KEEPS_B | KEEPS_Y,
    KEEPS_ABY = KEEPS_AB | KEEPS_Y
};

/* ---- From rows to functions ---- */

/* A weak value beyond the range of the operands' dtype widens the op, unless it is only picked. */
static COLD void make_room_for_scalars(struct site *site)
{
    static const char *const picking[] = {"maximum", "minimum", "nextafter", "copysign"};
    const struct row *row = site->row;
    if (row->gives == GIVES_BOOL) {
        site->operands = memcpy(site->compared, site->operands, sizeof site->compared);
        site->dtype = weak_room_to_compare(site->s, site->compared, site->dtype);
        return;
    }
    rill_dtype dtype = weak_room(site->operands, 2, site->dtype);
    for (size_t i = 0; dtype != site->dtype && i < COUNT_OF(picking); i++)
        if (!strcmp(row->op.name, picking[i]))
            return;
    site->dtype = dtype;
}

/* Set its dtype and its shape, which may need `dims`. */
static rill_status check_site(struct site *site, rill_dims *dims)
{
    rill_scope *s = site->s;
    rill_tensor *const *operands = site->operands;
    size_t n = site->row->n_operands, first = first_value(site->row);
    const rill_tensor *a = operands[0], *b = operands[n - 1];
    site->dtype = a->dtype;
    site->shape = tensor_shape(a);
    bool are_alike = !first && a->dtype == b->dtype && a->rank == b->rank;
    for (size_t i = 0; are_alike && i < a->rank; i++)
        are_alike = a->dims[i] == b->dims[i];
    if (are_alike && dtype_is(a->dtype, site->row->op.accepts))
        return RILL_OK;
    if ((first && check_dtype(s, "the condition", a->dtype, KIND_BOOL)) ||
        check_promotion(s, operands + first, n - first, &site->dtype) ||
        check_dtype(s, NULL, site->dtype, site->row->op.accepts) ||
        check_broadcast(s, operands, n, dims))
        return RILL_ERR_INVALID;
    site->shape = dims_shape(dims);
    return RILL_OK;
}

static rill_tensor *apply(rill_scope *s, const struct row *row, rill_tensor *const operands[])
{
    size_t n = row->n_operands;
    struct site site = {s, row, operands};
    rill_dims dims;
    /* The dtype is checked once it is promoted. */
    if (op_begin(s, &(const struct op){row->op.name, FAMILY_ELEMENTWISE, KIND_ANY}, operands, n) ||
        check_site(&site, &dims))
        return op_fail(s);
    rill_dtype dtype = result_dtype(&site);
    if (n == 2 && UNLIKELY(weak_may_be_extreme(operands[0]) || weak_may_be_extreme(operands[1])))
        make_room_for_scalars(&site);
    s->unrecorded++;
    rill_tensor *y = build_cast(s, row->value(s, &site), dtype);
    s->unrecorded--;
    struct memo memo = {row, site.dtype};
    return op_end(s, any_is_recorded(operands, n)
                         ? record(s, y, row->rule, operands, n, &memo, sizeof memo)
                         : y);
}

static struct site site_of(const struct backward *back)
{
    const struct memo *memo = back->memo;
    return (struct site){back->s, memo->row, back->inputs, .dtype = memo->dtype};
}

/* clang-format off */
#define PARAMETERS_1 rill_tensor *x
#define PARAMETERS_2 rill_tensor *a, rill_tensor *b
#define PARAMETERS_3 rill_tensor *condition, rill_tensor *a, rill_tensor *b
#define ARGUMENTS_1 x
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 condition, a, b
#define DEFINE(name, n, accepts, gives, for_a, for_b, value, gradient_of_a, gradient_of_b) \
    _Static_assert((n) < 3 || !(KEEPS_##for_a | KEEPS_##for_b), "A is not the first input"); \
    static rill_tensor *name##_value(rill_scope *s, struct site *site) \
    { \
        (void)s; \
        return value; \
    } \
    static rill_tensor *name##_gradient(const struct backward *back) \
    { \
        struct site here = site_of(back), *site = &here; \
        rill_scope *s = site->s; \
        (void)s; \
        if (back->which == first_value(site->row)) \
            return gradient_of_a; \
        return gradient_of_b; \
    } \
    rill_tensor *rill_##name(rill_scope *s, PARAMETERS_##n) \
    { \
        static const struct row row = {{#name, FAMILY_ELEMENTWISE, KIND_##accepts}, n, GIVES_##gives, \
                                       name##_value, \
                                       {name##_gradient, .reads_for = {KEEPS_##for_a, KEEPS_##for_b}, \
                                        .is_holomorphic = GIVES_##gives == GIVES_SAME && \
                                                          KEEPS_##for_a & KEEPS_ABY}}; \
        return apply(s, &row, (rill_tensor *const[]){ARGUMENTS_##n}); \
    }
ELEMENTWISE_OPS(DEFINE)
/* clang-format on */

/* ---- Clipping ---- */

/* A bound that is left out is `x` itself. On a bound, `x` has the gradient. */
static rill_tensor *clip_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *x = back->inputs[0], *min = back->inputs[1], *max = back->inputs[2];
    const bool *given = back->memo;
    rill_tensor *crossed =
        given[0] && given[1] ? F(greater, min, max) : F(zeros, RILL_BOOL, RILL_SHAPE_SCALAR);
    rill_tensor *has_it = back->which == 0   ? AND(F(greater_equal, x, min), F(less_equal, x, max))
                          : back->which == 2 ? OR(F(greater, x, max), crossed)
                          : given[1]         ? AND(F(less, x, min), F(less, min, max))
                                             : F(less, x, min);
    return IF(has_it, back->g, N(0));
}

/* An integer bound of a wider dtype may have put `y` beyond the range of `dtype`, where a cast
 * would wrap. */
static rill_tensor *saturated(rill_scope *s, rill_tensor *y, rill_dtype dtype)
{
    rill_integer_info info;
    if (y->dtype == dtype || !dtype_is(dtype, KIND_INTEGER) || rill_iinfo(dtype, &info))
        return y;
    return F(minimum, F(maximum, y, N(info.min)), N(info.max));
}

rill_tensor *rill_clip(rill_scope *s, rill_tensor *x, rill_tensor *min, rill_tensor *max)
{
    rill_tensor *all[] = {x, min ? min : x, max ? max : x};
    const bool given[] = {min, max};
    rill_dtype dtype;
    if (op_begin(s, &op_clip, all, 3) || check_promotion(s, all, 3, &dtype))
        return op_fail(s);
    s->unrecorded++;
    rill_tensor *y = min ? F(maximum, x, min) : x;
    y = max ? F(minimum, y, max) : y;
    s->unrecorded--;
    y = record(s, y, RULE(clip_gradient, INPUTS), all, 3, given, sizeof given);
    dtype = is_weak(x) ? dtype : x->dtype;
    return op_end(s, F(astype, saturated(s, y, dtype), dtype));
}
