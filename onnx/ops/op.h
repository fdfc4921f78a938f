/* An ONNX op is a row of a table, and a function that spells it in Rill's ops.
 *
 * The function is given a call, returns its first output, and sets any others in `c->out`. Nothing
 * here stops at a mistake: Rill's ops pass an error on, the helpers below give harmless values, and
 * the first error is kept in `c->error`. So a function checks only what it will use as a C index or
 * divisor, and what Rill's ops would accept although ONNX does not.
 */
#ifndef ONNX_OPS_OP_H
#define ONNX_OPS_OP_H

#include "base/dtype.h"
#include "onnx/model.h"

#include <inttypes.h>
#include <math.h>

struct onnx_call;
typedef rill_tensor *onnx_op_fn(struct onnx_call *c);

/* ---- Rows ---- */

/* An attribute that an op has. A node with any other is refused. */
struct onnx_rule {
    const char *name;
    enum onnx_attribute_type type;
    enum {
        RULE_REQUIRED = 1,
        RULE_FIXED = 2, /* only its default is supported */
        RULE_WIDE = 4,  /* otherwise its integers fit 32 bits, so that arithmetic on them is safe */
        RULE_DTYPE = 8,
        RULE_FLAG = 16 /* 0 or 1, since runtimes differ on what any other number means */
    } flags;
    double fallback;
    const char
        *choices; /* such as "a|b": the texts that it may be, of which the first is default */
};

/* clang-format off */
#define RULES(...) (const struct onnx_rule[]){__VA_ARGS__, {0}}
#define AN_INT(name, fallback) {name, ONNX_INT, 0, fallback}
#define A_FLAG(name, fallback) {name, ONNX_INT, RULE_FLAG, fallback}
#define A_FLOAT(name, fallback) {name, ONNX_FLOAT, 0, fallback}
#define A_LIST(name) {name, ONNX_INTS}
#define A_CHOICE(name, choices) {name, ONNX_STRING, 0, 0, choices}
#define A_DTYPE(name, fallback) {name, ONNX_INT, RULE_DTYPE, fallback}
#define ONLY(name, value) {name, ONNX_INT, RULE_FIXED, value}
#define REQUIRED(name, type) {name, type, RULE_REQUIRED}
/* clang-format on */

enum {
    /* Floats of 16 bits come to it as float32, and its outputs of that dtype get the dtype of its
     * first floats. From one such op to the next within a plan, they are not rounded. */
    WIDENS = 1 << 0,
    /* It needs its inputs' values, or gives new ones each time, so it cannot be part of a plan. */
    EAGER = 1 << 1,
    MAY_DRAW = 1 << 2, /* it is eager if it has a third input, unless that is a constant false */
    GIVES_SEQUENCE = 1 << 3,
    /* Its outputs are those of one of its subgraphs, which may be part of the plan around it. */
    BRANCHES = 1 << 4,
    /* Its body takes inputs like its own, and gives a condition and then outputs like its own. */
    LOOPS = 1 << 5,

    /* How it treats the rows of a batch, for rows.c. With none of these, it may mix them. */
    ROWWISE = 1 << 6,  /* it keeps them apart, unless they lie along an axis given to AXIS() */
    BATCHED = 1 << 7,  /* it keeps them apart if they lie along the first axis */
    RESHAPES = 1 << 8, /* its elements stay in row-major order */
    SIZED = 1 << 9,    /* what it takes by value may have the number of rows in it */
    SPREADS = 1 << 10, /* it may repeat its input for each row */
    GATHERS = 1 << 11, /* it picks elements of its first input, at the places in its second */
    /* Its second input is not widened, since a product may read that as it is stored. */
    MULTIPLIES = 1 << 12
};

enum { ANY_NUMBER = 1 << 16, MOST_NAMED = 20 };

struct onnx_op {
    const char *name;
    int since; /* the first opset that gives it this meaning */

    /* A letter for each input, in lower case if it is optional. T is a tensor. V is one whose
     * value decides a shape or a branch. S is one of which only the dtype and the shape matter.
     * - is not supported, and * is any number of tensors. */
    const char *inputs;
    size_t outputs; /* at most */
    onnx_op_fn *run;
    unsigned flags;
    const struct onnx_rule *rules;

    /* Optional. What the node asks for that is not supported, or NULL. */
    const char *(*lacks)(const struct onnx_node *node);

    /* For a `run` that several rows share. */
    union {
        rill_tensor *(*unary)(rill_scope *s, rill_tensor *x);
        rill_tensor *(*binary)(rill_scope *s, rill_tensor *a, rill_tensor *b);
        rill_tensor *(*reduce)(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
        rill_tensor *(*activate)(struct onnx_call *c, rill_tensor *x, double alpha, double beta);
        int variant;
    };
};

/* The letter for an input, or 0 if the op has no such input. */
char onnx_input_letter(const struct onnx_op *op, size_t index);

const struct onnx_rule *onnx_rule(const struct onnx_op *op, const char *name);

/* ---- Calls ---- */

struct onnx_call {
    rill_scope *s;
    const struct onnx_node *node;
    struct onnx_model *model;
    const struct onnx_run *run; /* for its subgraphs */

    /* NULL for an input that is left out. Each list has room for MOST_NAMED at least. */
    rill_tensor **in, **out;
    size_t n_in, n_out;

    rill_tensor *error; /* retained */
    unsigned flags;     /* the row's, unless the function knows better */
    uint64_t along; /* a bit for each axis that was given to AXIS(); the last stands for the rest */
    struct region region;
};

#define X (c->in[0])
#define IN(i) (c->in[i])
#define WANTS(i) ((size_t)(i) < c->n_out && c->node->outputs.at[i] && c->node->outputs.at[i]->uses)

/* Gives its status, and frees what it has. */
rill_status onnx_end_call(struct onnx_call *c);

/* Gives `t`, and keeps it if it is the first error. */
rill_tensor *onnx_noted(struct onnx_call *c, rill_tensor *t);

/* These give the call's error. */
rill_tensor *onnx_refuse(struct onnx_call *c, const char *format, ...) RILL_PRINTF(2, 3);
rill_tensor *onnx_keep_last_error(struct onnx_call *c);
#define REFUSE(...) onnx_refuse(c, __VA_ARGS__)

/* Zeroed, until the call ends. NULL on failure. */
void *onnx_scratch(struct onnx_call *c, int64_t count, size_t size);

/* ---- Attributes, and inputs that are taken by value ---- */

struct onnx_list {
    size_t n;
    const int64_t *at;
    bool is_given;
};

#define HAS(name) (onnx_attribute(c->node, name) != NULL)
#define INT(name) onnx_integer_attribute(c->node, name) /* a choice too */
#define REAL(name) onnx_real_attribute(c->node, name)
#define DTYPE_OR(name, otherwise) (INT(name) ? onnx_dtype(INT(name)) : (otherwise))
int64_t onnx_integer_attribute(const struct onnx_node *node, const char *name);
double onnx_real_attribute(const struct onnx_node *node, const char *name);

/* A tensor's elements on the host, as this dtype, until the call ends. NULL on failure. */
void *onnx_read_as(struct onnx_call *c, rill_tensor *t, rill_dtype dtype);

/* An attribute; the elements of a tensor, which may be NULL; and whichever of the two is there,
 * since later opsets have moved many attributes to inputs. */
#define LIST(name) onnx_list_attribute(c->node, name)
#define INTEGERS(t) onnx_integers(c, t)
#define LIST_OR(name, t) (HAS(name) ? LIST(name) : INTEGERS(t))
struct onnx_list onnx_list_attribute(const struct onnx_node *node, const char *name);
struct onnx_list onnx_integers(struct onnx_call *c, rill_tensor *t);

/* The one element of a tensor, or `otherwise` if that is NULL. */
#define INTEGER(t, otherwise) onnx_integer(c, t, otherwise)
#define NUMBER(t, otherwise) onnx_number(c, t, otherwise)
int64_t onnx_integer(struct onnx_call *c, rill_tensor *t, int64_t otherwise);
double onnx_number(struct onnx_call *c, rill_tensor *t, double otherwise);

/* Whether an input is a constant of one element, which can be read although it is no V. */
bool onnx_is_fixed_number(const struct onnx_call *c, size_t index);

/* A tensor on the scope's device from numbers on the host, which are cast there. */
rill_tensor *onnx_from(struct onnx_call *c, rill_dtype dtype, rill_shape shape, rill_dtype given,
                       const void *values);

/* `t` itself if it is there already, or is NULL. */
rill_tensor *onnx_bring(rill_scope *s, rill_tensor *t);

/* ---- Shapes ---- */

#define DTYPE(t) rill_dtype_of(t)
#define SHAPE(t) rill_shape_of(t)
#define RANK(t) ((int64_t)rill_shape_of(t).rank)
#define DIM(t, axis) rill_dim(t, axis)
#define COUNT(t) rill_shape_count(rill_shape_of(t))
#define AS_SHAPE(list) ((rill_shape){(list).n, (list).at})
#define AS_AXES(list) ((rill_axes){(list).n, (list).at})
#define DIMS(dims) dims_shape(&(dims))

/* Counted from 0, for a tensor of this rank. It notes that the op works along that axis. */
#define AXIS(rank, axis) onnx_axis(c, rank, axis)
int64_t onnx_axis(struct onnx_call *c, int64_t rank, int64_t axis);

/* Whether it has a rank in this range, and the call has no error so far. */
#define HAS_RANK(t, least, most) onnx_has_rank(c, t, least, most)
bool onnx_has_rank(struct onnx_call *c, rill_tensor *t, int64_t least, int64_t most);

/* The sizes of a range of its axes, which is cut to those that it has; and their product. */
rill_shape onnx_sizes(const rill_tensor *t, int64_t start, int64_t stop);
int64_t onnx_span(const rill_tensor *t, int64_t start, int64_t stop);
rill_dims onnx_dims(const rill_tensor *t);

/* It stops at a size that no tensor can have. */
int64_t onnx_times(int64_t a, int64_t b);

/* a / b, which must be whole. */
int64_t onnx_share(struct onnx_call *c, int64_t a, int64_t b, const char *what);

/* `t` in the shape that these make, one after another. */
#define RESHAPED(t, ...) \
    onnx_reshaped(c, t, (rill_shape[]){__VA_ARGS__}, COUNT_OF(((rill_shape[]){__VA_ARGS__})))
rill_tensor *onnx_reshaped(struct onnx_call *c, rill_tensor *t, const rill_shape parts[], size_t n);

/* A vector's elements along one axis of a tensor of this rank, so that it broadcasts. */
rill_tensor *onnx_along(struct onnx_call *c, rill_tensor *vector, int64_t axis, int64_t rank);

/* `t` with `before` and `after` more elements along one axis; negative numbers cut it. */
rill_tensor *onnx_padded(struct onnx_call *c, rill_tensor *t, int64_t axis, int64_t before,
                         int64_t after, double value);

/* ---- Notation ---- */

#define F(op, ...) onnx_noted(c, rill_##op(c->s, __VA_ARGS__))
#define N(number) F(scalar, number)
#define ADD(a, b) F(add, a, b)
#define SUB(a, b) F(subtract, a, b)
#define MUL(a, b) F(multiply, a, b)
#define DIV(a, b) F(divide, a, b)
#define AND(a, b) F(logical_and, a, b)
#define IF(condition, a, b) F(where, condition, a, b)
#define AS(t, dtype) F(astype, t, dtype)
#define VIEW(t, ...) F(reshape, t, RILL_SHAPE(__VA_ARGS__))
#define PERMUTED(t, ...) F(permute_dims, t, RILL_AXES(__VA_ARGS__))
#define POSITIONS(n) F(arange_int64, RILL_INT64, 0, n, 1)
#define JOINED(axis, ...) \
    F(concat, (rill_tensor *[]){__VA_ARGS__}, COUNT_OF(((rill_tensor *[]){__VA_ARGS__})), axis)

/* These leave `a` as it is if `b` is NULL, or the number is 1. */
rill_tensor *onnx_plus(struct onnx_call *c, rill_tensor *a, rill_tensor *b);
rill_tensor *onnx_scaled(struct onnx_call *c, rill_tensor *a, double number);

/* In the dtype that it is computed in; and, if it has integers, as float64. */
rill_tensor *onnx_wide(rill_scope *s, rill_tensor *t);
rill_tensor *onnx_inexact(rill_scope *s, rill_tensor *t);

#endif
