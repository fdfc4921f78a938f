#include "onnx/ops/op.h"

/* ---- Rows ---- */

char onnx_input_letter(const struct onnx_op *op, size_t index)
{
    size_t n = strcspn(op->inputs, "*");
    return index < n ? op->inputs[index] : op->inputs[n] ? 'T' : '\0';
}

const struct onnx_rule *onnx_rule(const struct onnx_op *op, const char *name)
{
    for (const struct onnx_rule *rule = op->rules; rule && rule->name; rule++)
        if (!strcmp(rule->name, name))
            return rule;
    return NULL;
}

/* ---- Calls ---- */

rill_status onnx_end_call(struct onnx_call *c)
{
    rill_status status = c->error ? rill_status_of(c->error) : RILL_OK;
    rill_release(c->error);
    region_free(&c->region);
    return status;
}

rill_tensor *onnx_noted(struct onnx_call *c, rill_tensor *t)
{
    if (t && !DTYPE(t) && !c->error)
        c->error = rill_retain(t);
    return t;
}

rill_tensor *onnx_keep_last_error(struct onnx_call *c)
{
    if (!c->error)
        onnx_noted(c, rill_error(c->s, last_error()->status, "%s", rill_last_error()));
    return c->error;
}

rill_tensor *onnx_refuse(struct onnx_call *c, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail_v(RILL_ERR_INVALID, format, args);
    va_end(args);
    return onnx_keep_last_error(c);
}

void *onnx_scratch(struct onnx_call *c, int64_t count, size_t size)
{
    void *memory = NULL;
    if (count < 0 || count > UINT32_MAX)
        REFUSE("it would need a list of %" PRId64 " numbers", count);
    else if (!c->error && !(memory = region_zeroed(&c->region, (size_t)(count + 1) * size)))
        onnx_keep_last_error(c);
    return memory;
}

/* ---- Attributes, and inputs that are taken by value ---- */

static double fallback(const struct onnx_node *node, const char *name)
{
    const struct onnx_rule *rule = onnx_rule(node->op, name);
    return rule ? rule->fallback : 0;
}

int64_t onnx_integer_attribute(const struct onnx_node *node, const char *name)
{
    const struct onnx_attribute *it = onnx_attribute(node, name);
    return it ? it->integer : (int64_t)fallback(node, name);
}

double onnx_real_attribute(const struct onnx_node *node, const char *name)
{
    const struct onnx_attribute *it = onnx_attribute(node, name);
    return it ? it->real : (float)fallback(node, name);
}

struct onnx_list onnx_list_attribute(const struct onnx_node *node, const char *name)
{
    const struct onnx_attribute *it = onnx_attribute(node, name);
    return it ? (struct onnx_list){it->count, it->integers, true} : (struct onnx_list){0};
}

rill_tensor *onnx_bring(rill_scope *s, rill_tensor *t)
{
    rill_device *device = rill_scope_device(s);
    return !t || rill_device_of(t) == device ? t : rill_to(s, t, device);
}

/* A device may lack float64, and would compile a kernel for so small a job. */
static rill_tensor *cast_on_host(struct onnx_call *c, rill_tensor *t, rill_dtype dtype)
{
    rill_device *device = rill_scope_device(c->s);
    rill_scope_set_device(c->s, c->model->cpu);
    t = DTYPE(t) == dtype ? t : AS(onnx_bring(c->s, t), dtype);
    rill_scope_set_device(c->s, device);
    return t;
}

void *onnx_read_as(struct onnx_call *c, rill_tensor *t, rill_dtype dtype)
{
    size_t size = dtypes[dtype].size;
    void *values = onnx_scratch(c, COUNT(t), size);
    if (!values || !rill_read(cast_on_host(c, t, dtype), values, (size_t)COUNT(t) * size))
        return values;
    onnx_keep_last_error(c);
    return NULL;
}

rill_tensor *onnx_from(struct onnx_call *c, rill_dtype dtype, rill_shape shape, rill_dtype given,
                       const void *values)
{
    if (c->error)
        return c->error;
    rill_device *device = rill_scope_device(c->s);
    rill_scope_set_device(c->s, c->model->cpu);
    size_t bytes = (size_t)MAX(rill_shape_count(shape), 0) * dtypes[given].size;
    rill_tensor *t = AS(F(from, given, shape, values, bytes), dtype);
    rill_scope_set_device(c->s, device);
    return onnx_noted(c, onnx_bring(c->s, t));
}

struct onnx_list onnx_integers(struct onnx_call *c, rill_tensor *t)
{
    if (t && COUNT(t) > ANY_NUMBER)
        REFUSE("a list of sizes or axes has %" PRId64 " entries", COUNT(t));
    const int64_t *values = t ? onnx_read_as(c, t, RILL_INT64) : NULL;
    return (struct onnx_list){values ? (size_t)COUNT(t) : 0, values, t != NULL};
}

static const void *one_element(struct onnx_call *c, rill_tensor *t, rill_dtype dtype)
{
    if (t && COUNT(t) != 1)
        REFUSE("an input of shape %s should be one number", SHAPE_TEXT(SHAPE(t)));
    return t ? onnx_read_as(c, t, dtype) : NULL;
}

int64_t onnx_integer(struct onnx_call *c, rill_tensor *t, int64_t otherwise)
{
    const int64_t *value = one_element(c, t, RILL_INT64);
    return value ? *value : otherwise;
}

double onnx_number(struct onnx_call *c, rill_tensor *t, double otherwise)
{
    const double *value = one_element(c, t, RILL_FLOAT64);
    return value ? *value : otherwise;
}

bool onnx_is_fixed_number(const struct onnx_call *c, size_t index)
{
    return IN(index) && c->node->inputs.at[index]->is_constant && COUNT(IN(index)) == 1;
}

/* ---- Shapes ---- */

int64_t onnx_axis(struct onnx_call *c, int64_t rank, int64_t axis)
{
    if (axis < -rank || axis >= rank) {
        REFUSE("axis %" PRId64 " is out of range for rank %" PRId64, axis, rank);
        return 0;
    }
    axis += axis < 0 ? rank : 0;
    c->along |= UINT64_C(1) << MIN(axis, 63);
    return axis;
}

bool onnx_has_rank(struct onnx_call *c, rill_tensor *t, int64_t least, int64_t most)
{
    onnx_noted(c, t);
    if (RANK(t) < least || RANK(t) > most)
        REFUSE("an input of shape %s should have %s%" PRId64 " axes", SHAPE_TEXT(SHAPE(t)),
               least == most     ? ""
               : RANK(t) < least ? "at least "
                                 : "at most ",
               RANK(t) < least ? least : most);
    return !c->error;
}

rill_shape onnx_sizes(const rill_tensor *t, int64_t start, int64_t stop)
{
    start = MAX(start, 0);
    stop = MIN(stop, RANK(t));
    return start < stop ? (rill_shape){(size_t)(stop - start), SHAPE(t).dims + start}
                        : RILL_SHAPE_SCALAR;
}

int64_t onnx_times(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) || product > 2 * MAX_ELEMENTS ||
                   product < -2 * MAX_ELEMENTS
               ? 2 * MAX_ELEMENTS
               : product;
}

int64_t onnx_span(const rill_tensor *t, int64_t start, int64_t stop)
{
    rill_shape sizes = onnx_sizes(t, start, stop);
    int64_t product = 1;
    for (size_t i = 0; i < sizes.rank; i++)
        product = onnx_times(product, sizes.dims[i]);
    return product;
}

rill_dims onnx_dims(const rill_tensor *t)
{
    rill_dims dims = {0};
    dims_set(&dims, SHAPE(t));
    return dims;
}

int64_t onnx_share(struct onnx_call *c, int64_t a, int64_t b, const char *what)
{
    if (b > 0 && a % b == 0)
        return a / b;
    REFUSE("%" PRId64 " cannot be shared evenly among %" PRId64 " %s", a, b, what);
    return 1;
}

rill_tensor *onnx_reshaped(struct onnx_call *c, rill_tensor *t, const rill_shape parts[], size_t n)
{
    rill_dims dims;
    dims.rank = 0;
    for (size_t i = 0; i < n; i++) {
        if (parts[i].rank > MAX_RANK - dims.rank)
            return REFUSE("it would need more than %d axes", MAX_RANK);
        for (size_t j = 0; j < parts[i].rank; j++)
            dims.at[dims.rank++] = parts[i].dims[j];
    }
    return F(reshape, t, DIMS(dims));
}

rill_tensor *onnx_along(struct onnx_call *c, rill_tensor *vector, int64_t axis, int64_t rank)
{
    rill_dims dims = {1, {COUNT(vector)}};
    while ((int64_t)dims.rank < MIN(rank - axis, MAX_RANK))
        dims.at[dims.rank++] = 1;
    return F(reshape, vector, DIMS(dims));
}

rill_tensor *onnx_padded(struct onnx_call *c, rill_tensor *t, int64_t axis, int64_t before,
                         int64_t after, double value)
{
    if (before > 0 || after > 0) {
        int64_t starts[MAX_RANK] = {MAX(before, 0)}, ends[MAX_RANK] = {MAX(after, 0)};
        size_t n = (size_t)(axis < 0 ? -axis : MAX(RANK(t) - axis, 0));
        t = F(pad, t, (rill_shape){n, starts}, (rill_shape){n, ends}, RILL_PAD_CONSTANT, value);
    }
    return before < 0 || after < 0
               ? F(narrow, t, axis, MAX(-before, 0), DIM(t, axis) + MIN(after, 0))
               : t;
}

/* ---- Notation ---- */

rill_tensor *onnx_plus(struct onnx_call *c, rill_tensor *a, rill_tensor *b)
{
    return b ? ADD(a, b) : a;
}

rill_tensor *onnx_scaled(struct onnx_call *c, rill_tensor *a, double number)
{
    return number == 1 ? a : MUL(a, N(number));
}

rill_tensor *onnx_wide(rill_scope *s, rill_tensor *t)
{
    bool is_narrow = t && (DTYPE(t) == RILL_FLOAT16 || DTYPE(t) == RILL_BFLOAT16);
    return is_narrow ? rill_astype(s, t, RILL_FLOAT32) : t;
}

rill_tensor *onnx_inexact(rill_scope *s, rill_tensor *t)
{
    return dtype_is(DTYPE(t), KIND_INTEGER) ? rill_astype(s, t, RILL_FLOAT64) : t;
}
