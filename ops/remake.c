#include "ops/remake.h"

#include "base/alloc.h"
#include "graph/kinds.h"
#include "ops/check.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A longer recipe is replaced by its float64 result, which bounds its memory and its recursion. */
enum { MOST_STEPS = 32 };

static bool is_narrow(rill_dtype dtype)
{
    return dtype_real(dtype) == RILL_FLOAT32;
}

static rill_dtype widened(rill_dtype dtype)
{
    return is_narrow(dtype) ? dtype_promote(dtype, RILL_FLOAT64) : dtype;
}

static bool is_integral(rill_dtype dtype)
{
    return dtype_is(dtype, KIND_BITS | RILL_KIND_QUANTIZED);
}

static bool has_float64(const rill_device *device)
{
    static const rill_step steps[] = {{RILL_OP_CONSTANT, RILL_FLOAT64},
                                      {RILL_OP_SQRT, RILL_FLOAT64, 1}};
    static const int64_t one = 1;
    static const rill_map map = {1, &one, .n_steps = COUNT_OF(steps), .steps = steps};
    static const rill_kernel kernel = {"sqrt", RILL_KERNEL_MAP, RILL_FLOAT64, &map};
    return bridge_may_compute(device, &kernel);
}

static struct bounds bounds_of_operands(const struct held *held)
{
    return weak_bounds_of_all(held->operands, held_count(held));
}

/* ---- Following a recipe ---- */

static rill_tensor *remade(rill_scope *s, rill_tensor *x, rill_dtype target);

/* A target is float64, which stands for complex128 too, or else an integral dtype. */
static rill_dtype retyped(rill_dtype dtype, rill_dtype target)
{
    return target == RILL_FLOAT64 || !is_narrow(dtype) ? widened(dtype) : target;
}

/* Returns the first error, or NULL. */
static rill_tensor *retype_held(rill_scope *s, struct held *held, rill_dtype target)
{
    held->op.operand_dtype = retyped(held->op.operand_dtype, target);
    for (size_t i = 0; HELD_HAS(held, i); i++)
        if (is_error(held->operands[i] = remade(s, held->operands[i], target)))
            return held->operands[i];
    return NULL;
}

static rill_tensor *joined_again(rill_scope *s, const rill_tensor *x, rill_dtype target)
{
    const struct recipe *recipe = x->recipe;
    struct piece *pieces = alloc_zeroed(recipe->n, sizeof *pieces, "a list of tensors");
    if (!pieces)
        return scope_fail(s);
    for (size_t i = 0; i < recipe->n; i++) {
        pieces[i] = recipe->parts[i];
        pieces[i].tensor = remade(s, pieces[i].tensor, target);
    }
    rill_device *device = s->device;
    s->device = x->device;
    rill_tensor *t = hold_pieces(s, retyped(x->dtype, target), tensor_shape(x), pieces, recipe->n);
    s->device = device;
    free(pieces);
    return t;
}

static rill_tensor *followed(rill_scope *s, const rill_tensor *x, rill_dtype target)
{
    if (x->recipe->method == JOINED)
        return joined_again(s, x, target);
    struct held held = x->recipe->held;
    rill_tensor *error = retype_held(s, &held, target);
    return error ? error : build_held_like(s, x, retyped(x->dtype, target), &held);
}

/* Threads that come at one moment may each add a remake, which does no harm. */
static rill_tensor *remade_once(rill_scope *s, const rill_tensor *x, rill_dtype target)
{
    struct remake *first = atomic_load(&x->recipe->remakes), *added;
    for (const struct remake *r = first; r; r = r->next)
        if (r->target == target && !atomic_load(&r->tensor->storage->failure))
            return r->tensor;
    rill_tensor *t = followed(s, x, target);
    if (is_error(t))
        return t;
    if (!(added = alloc_zeroed(1, sizeof *added, "an op")))
        return scope_fail(s);
    *added = (struct remake){target, tensor_ref(t), first};
    while (!atomic_compare_exchange_weak(&x->recipe->remakes, &added->next, added)) {
    }
    return t;
}

/* The result has the layout of `x`, so that a view of one means the same in the other. */
static rill_tensor *remade(rill_scope *s, rill_tensor *x, rill_dtype target)
{
    if (!is_weak(x))
        return x;
    const struct recipe *recipe = x->recipe;
    if (!recipe) {
        rill_dtype dtype = retyped(x->dtype, target);
        struct held held = {*tensor_op(x)};
        number_encode(dtype, tensor_number(x), held.op.constant);
        return build_held_like(s, x, dtype, &held);
    }
    switch (recipe->method) {
    case STORED: return recipe->parts->tensor;
    case VIEWED: return build_view_like(s, x, remade(s, recipe->parts->tensor, target));
    default: return remade_once(s, x, target);
    }
}

rill_tensor *weak_remade(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    if (is_integral(dtype) && x->recipe->only_moves)
        return remade(s, x, dtype);
    if (is_integral(dtype) && dtype != RILL_BOOL && x->recipe->bounds.has_long_integer) {
        refuse(s, "a scalar integer above 2^53 has been rounded, since tensors of scalars are "
                  "computed in float64; give it a dtype first, with rill_astype()");
        return scope_fail(s);
    }
    bool needs_more =
        dtype_real(dtype) == RILL_FLOAT64 || (is_integral(dtype) && has_float64(x->device));
    return needs_more ? remade(s, x, RILL_FLOAT64) : x;
}

/* ---- Writing a recipe ---- */

rill_tensor *weak_end(rill_tensor *t)
{
    if (!is_weak(t))
        return t;
    rill_tensor *dead = NULL;
    if (t->recipe)
        recipe_free(t->recipe, &dead);
    t->recipe = NULL;
    t->is_scalar = false;
    tensors_bury(dead);
    return t;
}

/* Give `t`, which is new, the recipe that starts as `head`. A step that only moves values takes its
 * bounds from its parts. */
static rill_tensor *with_recipe(rill_scope *s, rill_tensor *t, const struct recipe *head,
                                const struct piece parts[], size_t n)
{
    if (is_error(t))
        return t;
    size_t rank = head->method == JOINED ? t->rank : 0;
    struct recipe *recipe =
        alloc_zeroed(1, sizeof *recipe + n * (sizeof *parts + rank * sizeof(int64_t)), "an op");
    if (!recipe)
        return scope_fail(s);
    *recipe = *head;
    detail_retain(recipe->held.op.detail);
    recipe->steps = 1;
    recipe->only_moves &= t->dtype == RILL_FLOAT32;
    recipe->bounds = head->only_moves ? BOUNDS_OF_NOTHING : head->bounds;
    int64_t *strides = (int64_t *)(recipe->parts + n);
    for (const struct piece *part = parts; part < parts + n; part++, strides += rank) {
        recipe->parts[recipe->n++] =
            (struct piece){tensor_ref(part->tensor), part->offset, strides};
        const struct recipe *beneath = part->tensor->recipe;
        recipe->steps += beneath ? beneath->steps : 0;
        recipe->only_moves &= !beneath || beneath->only_moves;
        if (head->only_moves)
            recipe->bounds = bounds_union(recipe->bounds, weak_bounds(part->tensor));
        if (rank)
            memcpy(strides, part->strides, rank * sizeof *strides);
    }
    t->recipe = recipe;
    if (recipe->steps <= MOST_STEPS)
        return t;
    rill_tensor *wide = remade(s, t, RILL_FLOAT64);
    struct bounds bounds = recipe->bounds;
    return is_error(wide) ? wide : weak_pair(s, weak_end(t), wide, bounds);
}

rill_tensor *weak_pair(rill_scope *s, rill_tensor *t, rill_tensor *wide, struct bounds bounds)
{
    return with_recipe(s, t, &(struct recipe){STORED, .bounds = bounds}, &(struct piece){wide}, 1);
}

rill_tensor *weak_view(rill_scope *s, rill_tensor *view, rill_tensor *x)
{
    return with_recipe(s, view, &(struct recipe){VIEWED, true}, &(struct piece){x}, 1);
}

rill_tensor *weak_join(rill_scope *s, rill_tensor *t, const struct piece pieces[], size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (!is_weak(pieces[i].tensor))
            return t;
    return is_narrow(t->dtype) ? with_recipe(s, t, &(struct recipe){JOINED, true}, pieces, n) : t;
}

/* ---- Ops on constants ---- */

/* False for an op that integers do not do, and for a result that needs more than 64 bits. */
static bool apply_to_integers(rill_opcode opcode, wide_int a, wide_int b, struct number *result)
{
    wide_int y, rest = b ? (a % b + b) % b : 0;
    if (!b && (opcode == RILL_OP_FLOOR_DIVIDE || opcode == RILL_OP_REMAINDER))
        return false;
    switch (opcode) {
    case RILL_OP_FLOOR:
    case RILL_OP_CEIL:
    case RILL_OP_TRUNC:
    case RILL_OP_ROUND: y = a; break;
    case RILL_OP_NEGATIVE: y = -a; break;
    case RILL_OP_ABS: y = MAX(a, -a); break;
    case RILL_OP_ADD: y = a + b; break;
    case RILL_OP_SUBTRACT: y = a - b; break;
    case RILL_OP_SQUARE:
    case RILL_OP_MULTIPLY: y = a * b; break;
    case RILL_OP_FLOOR_DIVIDE: y = (a - rest) / b; break;
    case RILL_OP_REMAINDER: y = rest; break;
    case RILL_OP_MAXIMUM: y = MAX(a, b); break;
    case RILL_OP_MINIMUM: y = MIN(a, b); break;
    case RILL_OP_EQUAL: y = a == b; break;
    case RILL_OP_NOT_EQUAL: y = a != b; break;
    case RILL_OP_LESS: y = a < b; break;
    case RILL_OP_LESS_EQUAL: y = a <= b; break;
    case RILL_OP_GREATER: y = a > b; break;
    case RILL_OP_GREATER_EQUAL: y = a >= b; break;
    default: return false;
    }
    if (y < INT64_MIN || y > UINT64_MAX)
        return false;
    *result = number_of_whole(y);
    return true;
}

rill_tensor *weak_worked_out(rill_scope *s, rill_dtype dtype, rill_shape shape,
                             const struct held *held)
{
    struct number a = tensor_number(held->operands[0]);
    struct number b = tensor_number(held->operands[held_count(held) - 1]);
    rill_step steps[] = {{RILL_OP_CONSTANT, RILL_FLOAT64},
                         {RILL_OP_CONSTANT, RILL_FLOAT64},
                         {(uint16_t)held->op.opcode,
                          dtype == RILL_BOOL ? RILL_BOOL : RILL_FLOAT64,
                          (uint8_t)held_count(held),
                          {0, 1}}};
    memcpy(steps[0].constant, &a.value, sizeof a.value);
    memcpy(steps[1].constant, &b.value, sizeof b.value);
    const rill_map map = {1, &(int64_t){1}, .n_steps = COUNT_OF(steps), .steps = steps};
    union {
        double real;
        unsigned char truth;
    } out;
    if (bridge_evaluate(s->rt, &(rill_kernel){s->op, RILL_KERNEL_MAP, steps[2].dtype, &map},
                        (void *[]){&out}))
        return scope_fail(s);
    struct number y = number_of_double(dtype == RILL_BOOL ? out.truth : out.real);
    bool may_be_inexact = number_is_large(a) || number_is_large(b) || number_is_large(y);
    /* The bound on the result keeps a product within a wide_int. */
    if (may_be_inexact && number_is_integer(a) && number_is_integer(b) && fabs(y.value) <= 0x1p64)
        apply_to_integers(held->op.opcode, number_whole(a), number_whole(b), &y);
    return dtype == RILL_BOOL ? build_number(s, dtype, shape, y) : build_scalar(s, shape, y);
}

/* ---- Held ops ---- */

static bool is_on_constants(const struct held *held, rill_dtype dtype)
{
    for (size_t i = 0; HELD_HAS(held, i); i++)
        if (!held->operands[i]->is_scalar)
            return false;
    return held->op.kind == RILL_KERNEL_MAP && held->op.opcode > RILL_OP_WHERE &&
           held->op.operand_dtype == RILL_FLOAT32 && (dtype == RILL_FLOAT32 || dtype == RILL_BOOL);
}

static bool operands_fit(const struct held *held, rill_dtype dtype)
{
    for (size_t i = 0; HELD_HAS(held, i); i++)
        if (!weak_fits(held->operands[i], dtype))
            return false;
    return true;
}

/* Comparisons, sorts and searches need no arithmetic, so they can take long integers as such. */
static rill_dtype dtype_to_compute_in(const struct held *held, rill_dtype dtype)
{
    if (is_narrow(dtype) || operation_is(&held->op, RILL_OP_SIGNBIT) ||
        !bounds_of_operands(held).has_long_integer)
        return RILL_FLOAT64;
    return operands_fit(held, RILL_INT64)    ? RILL_INT64
           : operands_fit(held, RILL_UINT64) ? RILL_UINT64
                                             : RILL_FLOAT64;
}

rill_tensor *weak_narrowed(rill_scope *s, rill_tensor *wide, rill_dtype dtype, struct bounds bounds)
{
    if (is_error(wide) || !is_narrow(dtype))
        return wide;
    const struct held cast = {{"astype", .opcode = RILL_OP_CAST, .operand_dtype = dtype}, {wide}};
    return weak_pair(s, build_held_like(s, wide, dtype, &cast), wide, bounds);
}

rill_tensor *weak_widen(rill_scope *s, struct held *held, rill_dtype *dtype, struct bounds *bounds)
{
    *bounds = bounds_after(held, weak_bounds(held->operands[0]),
                           weak_bounds(held->operands[held_count(held) - 1]));
    bounds->has_long_integer = bounds_of_operands(held).has_long_integer;
    rill_dtype target = dtype_to_compute_in(held, *dtype);
    *dtype = widened(*dtype);
    return retype_held(s, held, target);
}

rill_tensor *weak_from_wide(rill_scope *s, rill_tensor *wide)
{
    return weak_narrowed(s, wide, RILL_FLOAT32, (struct bounds){DBL_TRUE_MIN, DBL_MAX});
}

/* On a device without float64, only numbers that float32 would spoil are worth a fall-back. */
static bool is_computed_wide(const rill_device *device, const struct held *held)
{
    struct bounds given = bounds_of_operands(held);
    return given.has_long_integer || bounds_exceed(given, RILL_FLOAT32, false) ||
           has_float64(device);
}

static bool only_moves(const struct operation *op)
{
    return operation_is(op, RILL_OP_WHERE) || operation_is(op, RILL_OP_CAST) ||
           op->kind == RILL_KERNEL_GATHER || kind_has(op->kind, UPDATES);
}

enum weak_way weak_way_of(const rill_scope *s, const rill_device *device, rill_dtype dtype,
                          const struct held *held)
{
    bool has_met_a_dtype = held->op.operand_dtype && !is_narrow(held->op.operand_dtype);
    bool is_pinned = operation_is(&held->op, RILL_OP_CAST) && dtype != held->operands[0]->dtype &&
                     !is_in_weak_op(s);
    if (has_met_a_dtype || is_pinned)
        return WEAK_ENDS;
    if (is_on_constants(held, dtype))
        return WEAK_WORKED_OUT;
    return !only_moves(&held->op) && is_computed_wide(device, held) ? WEAK_WIDENED : WEAK_KEPT;
}

rill_tensor *weak_kept(rill_scope *s, rill_tensor *t, const struct held *held)
{
    struct piece parts[MAX_OPERANDS];
    size_t n = 0;
    for (; HELD_HAS(held, n); n++)
        parts[n] = (struct piece){held->operands[n]};
    const struct recipe head = {HELD, only_moves(&held->op), .bounds = {FLT_MIN, FLT_MAX},
                                .held = *held};
    return !is_error(t) && is_narrow(t->dtype) ? with_recipe(s, t, &head, parts, n) : t;
}
