/* A scope is a list of references, dropped together. */
#ifndef OPS_SCOPE_H
#define OPS_SCOPE_H

#include "ops/release.h"

/* A call of a program's `build`; see programs/program.h. */
struct build {
    uint64_t id;
    const struct rill_program *program; /* these two last only as long as the call */
    const struct build *outer;

    /* The watched tensors that it has used from outside, with references. */
    uint64_t records_before;
    rill_tensor **watched;
    size_t n_watched, watched_capacity;
};

struct rill_scope {
    rill_runtime *rt;
    rill_device *device;
    rill_scope *outer;
    bool of_call; /* its task frees it */
    int64_t clears;
    size_t tiny_ops;     /* so far; see tiny.c */
    rill_tensor *spares; /* the same; a list through `next_dead` */
    size_t n_spares;
    struct build *build; /* of the program that it is for, or NULL */
    rill_tensor **tensors;
    size_t count, capacity;
    rill_tensor **watched; /* with references of their own */
    size_t n_watched, watched_capacity;

    /* The ops in progress; see op.h. */
    unsigned depth;
    unsigned unrecorded; /* how many of them have a gradient of their own */
    unsigned weak_depth; /* of the outermost whose floats are all weak; see is_in_weak_op() */
    const char *op;
    struct origin origin; /* of their nodes; it has a reference to the layer */
    size_t op_start;      /* the count when the outermost began */
    rill_tensor *failed_operand;
};

static inline bool is_in_weak_op(const rill_scope *s)
{
    return s->weak_depth && s->weak_depth <= s->depth;
}

/* Give a reference to the scope. Without `t`, or without memory, gives an error tensor. */
rill_tensor *scope_keep(rill_scope *s, rill_tensor *t);

/* Drop what the scope has gained since it had `count` tensors. */
void scope_drop_since(rill_scope *s, size_t count);

/* The same, except for `result`. */
rill_tensor *scope_keep_only(rill_scope *s, size_t count, rill_tensor *result);

/* The same for several. If this fails, it has dropped nothing. */
rill_status scope_keep_several(rill_scope *s, size_t count, rill_tensor *const results[], size_t n);

/* An error tensor with this thread's last error. */
rill_tensor *scope_fail(rill_scope *s);

#endif
