/* What a node computes: a kind and its attributes. A held-back op and a node of a graph have the
 * same one, which never changes. */
#ifndef GRAPH_OPERATION_H
#define GRAPH_OPERATION_H

#include "base/number.h"

#include <rill/backend.h>
#include <stdatomic.h>

/* Kinds that no backend is given. They follow those of rill_kernel_kind. */
enum {
    NODE_INPUT = 56, /* of a program */
    NODE_RESULT,     /* one of the results of its operand, which has several */
    NODE_APPLY,      /* the user's own function; see apply.h */
    NODE_CALL,       /* runs other plans; see call.h */
    NODE_PACK,       /* a backend's copy of a constant; see pack.c */
    NODE_NOTHING,    /* only passes failures on */
    N_NODE_KINDS
};

/* Attributes that are too large for an operation, or that own something. It heads a larger struct.
 */
struct detail {
    atomic_size_t refs;
    size_t size;                          /* of that struct */
    void (*clean_up)(struct detail *own); /* NULL if it is plain bytes, which can be compared */
};

/* Zeroed, with one reference. NULL on failure. */
void *detail_new(size_t size);

/* These accept NULL. */
struct detail *detail_retain(struct detail *detail);
void detail_release(struct detail *detail);

/* What RILL_OP_RANDOM makes of its bits; see lower/random.c. */
enum distribution { RANDOM_BITS, RANDOM_UNIFORM, RANDOM_NORMAL, RANDOM_BELOW };

struct operation {
    const char *name;         /* lasts for ever */
    int kind;                 /* a rill_kernel_kind, or one of those above */
    rill_opcode opcode;       /* in a map */
    rill_dtype operand_dtype; /* what a map casts its operands to */
    bool wraps;               /* see rill_indexing */
    bool in_stored_order;     /* a reduction walks its operand's axes as they are stored */
    bool is_whole;            /* see operation_number() */
    bool is_undefined;        /* a constant that will be overwritten, and so need not be stored */
    union {
        double number;  /* a constant's value, or an epsilon */
        uint64_t range; /* of random integers */
    };
    union { /* each form fills all of it */
        struct {
            int64_t outer, extent, inner;
        };
        struct {
            unsigned char constant[LARGEST_ELEMENT]; /* in the computed dtype */
            uint64_t bits;
        };
        struct {
            uint64_t distribution, seed, counter;
        };
        struct {            /* of a quantized product */
            uint64_t given; /* a bit for each of its places that has an operand */
            uint64_t weight_bits, filler;
        };
        struct {
            int64_t is_causal, diagonal, spare; /* see rill_attending */
        };
        struct {
            uint64_t routine, vectors, padding; /* see rill_matrices */
        };
        struct {
            uint64_t is_from_panels, blanks[2]; /* of a cast; see pass_panels() */
        };
        struct {
            uint64_t build, index, unused; /* of an input, or of a result */
        };
    };
    struct detail *detail; /* whoever keeps the operation has a reference */
};

static inline bool operation_is(const struct operation *op, rill_opcode opcode)
{
    return op->kind == RILL_KERNEL_MAP && op->opcode == opcode;
}

/* Whether a map can have its value for nothing, in any view. */
static inline bool operation_is_free(const struct operation *op)
{
    return operation_is(op, RILL_OP_CONSTANT) || operation_is(op, RILL_OP_INDEX);
}

static inline bool operation_unpacks(const struct operation *op)
{
    return operation_is(op, RILL_OP_CAST) && op->is_from_panels;
}

/* The number that a constant was made from. */
static inline struct number operation_number(const struct operation *op)
{
    return (struct number){op->number, op->bits, op->is_whole};
}

struct layer {
    struct detail detail;
    char name[];
};

/* Where a node came from, which names its kernel. */
struct origin {
    const char *op;      /* the public op; NULL for the operation's own name. It lasts for ever. */
    struct layer *layer; /* or NULL */
    uint32_t serial;     /* of that op in its scope, so that its nodes are named once */
    bool is_gradient;
    bool is_unpacking; /* within a quantized product, whose weights must not be kept as floats */
};

#endif
