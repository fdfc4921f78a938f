/* A program is a function and a cache of routines. A routine is what one call of that function has
 * come to: a plan, and how tensors go in and out of it.
 *
 *     program.c   the public object
 *     cache.c     finding a run's routine
 *     roster.c    sharing constants among plans
 *     routine.c   calling `build`, and compiling what it made
 *     run.c       running a routine
 *     gradient.c  gradients through a run
 *     stage.c     a run, a branch or a loop within another program
 *     control.c   branches and loops
 *     describe.c  a plan as text, as a drawing and in figures
 */
#ifndef OPS_PROGRAMS_PROGRAM_H
#define OPS_PROGRAMS_PROGRAM_H

#include "graph/compile.h"
#include "ops/op.h"

#include <pthread.h>

/* What a program and its routines have in common. Any of them may be the last to go. */
struct roster {
    struct detail detail;
    rill_data *turn;         /* for calling `build`, and for a routine's traced tensors */
    pthread_mutex_t lock;    /* for the list */
    struct routine *members; /* those that have plans, whose constants a new one may share */
};

/* NULL on failure. */
struct roster *roster_new(rill_runtime *rt);

/* Plan a member's graph, and add it to the list. */
rill_status roster_compile(struct routine *routine, struct graph *graph, struct compiling how);
void roster_leave(struct routine *routine);

struct rill_program {
    rill_runtime *rt;
    rill_program_fn *build;
    void *context;
    size_t n_inputs, n_outputs;
    rill_port *ports; /* the inputs, and then the outputs */
    rill_program_options options;
    unsigned skipped_passes;
    struct region copies; /* of what those point to */
    struct roster *roster;

    pthread_mutex_t lock; /* for the rest */
    bool has_run;
    struct routine *routines; /* the latest used first */
};

/* ---- Forms. A tensor goes into a plan as one or two leaves, which are plainly stored. ---- */

enum form {
    FORM_PLAIN,
    FORM_REDUCED,
    /* Weak ones, whose second leaf is wide, by the narrowest dtype whose range has their values. */
    FORM_WEAK_16,
    FORM_WEAK_32,
    FORM_WEAK_64,
    FORM_WEAK_LONG_INTEGER
};

enum form form_of(const rill_tensor *t);

static inline size_t form_leaves(enum form form)
{
    return form >= FORM_WEAK_16 ? 2 : 1;
}

rill_tensor *form_leaf(rill_scope *s, rill_tensor *t, size_t which);

/* The leaves are new. */
rill_tensor *form_joined(rill_scope *s, enum form form, rill_tensor *const leaves[]);

/* ---- Routines ---- */

#define NO_BUFFER UINT32_MAX

struct routine_input {
    uint32_t buffers[2]; /* of its leaves; NO_BUFFER if the plan does not read one */
    bool is_taken;       /* the plan overwrites the first, or hands it out */
    bool may_be_taken;
    uint64_t demands;                /* if it is weak, a bit for each dtype that it must fit */
    rill_tensor *traced, *leaves[2]; /* in the trace's scope. No leaves: it is a constant. */
};

struct routine_output {
    uint32_t buffer;
    bool is_reduced;
    rill_tensor *model;  /* a blank of the stored dtype, with a reference */
    rill_tensor *traced; /* in the trace's scope */
};

/* It never changes once it is made, apart from the lists that it is in. */
struct routine {
    struct detail detail;
    struct plan *plan;
    struct roster *roster;
    struct routine *next_member;
    size_t n_inputs, n_outputs;
    struct routine_input *inputs;
    struct routine_output *outputs;
    rill_tensor *objects; /* if it has any: a blank with the boxes of all its constants' */

    /* A gradient's routine belongs to that of a build, its root, and uses its trace. */
    struct routine *root, *next;
    size_t key_size;
    void *key;

    /* In a root. */
    struct build build;
    rill_scope *trace; /* kept only if an input was watched */
    rill_device *device;
    unsigned skipped_passes;
    atomic_size_t n_sound;               /* of its plan's constants, as far as is known */
    _Atomic(struct routine *) gradients; /* added to in its turn */
};

/* With no plan yet. NULL on failure. */
struct routine *routine_new(struct roster *roster, size_t n_inputs, size_t n_outputs,
                            const void *key, size_t key_size);

/* False if it is worth building again. */
bool routine_is_sound(struct routine *routine);

/* Give a routine an input like `x`, in the scope of its trace. Returns that, or an error. */
rill_tensor *routine_trace_input(rill_scope *s, struct routine_input *input, rill_tensor *x,
                                 bool is_watched);

/* Plan the routine's traced outputs. */
rill_status routine_compile(struct routine *routine, rill_scope *s, const struct compiling *how);

/* Call the program's `build`, in its turn. NULL on failure. */
struct routine *routine_build(const rill_program *program, const rill_scope *s,
                              rill_tensor *const inputs[], const void *key, size_t key_size,
                              const struct compiling *how);

static inline void routine_release(struct routine *routine)
{
    detail_release((struct detail *)routine);
}

/* Within an op's frame, and with inputs that have passed program_check_inputs(): the routine for
 * them, with a reference. NULL on failure. */
struct routine *program_routine(rill_scope *s, rill_program *program, rill_tensor *const inputs[]);

/* Begin an op that runs a program; end one that has not failed; and the rest of a run. */
rill_status program_begin(rill_scope *s, const struct op *op, const rill_program *program,
                          rill_tensor *const inputs[], rill_tensor *outputs[]);
rill_status program_end(rill_scope *s, rill_tensor *outputs[], size_t n);
rill_status program_run(rill_scope *s, rill_program *program, rill_tensor *const inputs[],
                        rill_tensor *outputs[]);

/* Refuse one that is staged. */
rill_status program_check_is_planned(rill_scope *s, const rill_program *program);

/* Call `build`, and check its outputs. */
rill_status program_call_build(const rill_program *program, rill_scope *s,
                               rill_tensor *const inputs[], rill_tensor *outputs[]);

rill_status program_check_port(const rill_program *program, size_t index, const rill_tensor *t);

/* `checked` gets the inputs as the program declares them. */
rill_status program_check_inputs(rill_scope *s, const rill_program *program,
                                 rill_tensor *const inputs[], rill_tensor *checked[]);

/* Within an op's frame, and with no record. On failure the outputs are not set. */
rill_status routine_run(rill_scope *s, struct routine *routine, rill_tensor *const inputs[],
                        rill_tensor *outputs[]);

/* The same, and recorded if need be. The two lists do not overlap. */
rill_status routine_run_recorded(rill_scope *s, struct routine *routine,
                                 rill_tensor *const inputs[], rill_tensor *outputs[]);

/* ---- Stages ---- */

/* Within an op's frame, on tensors that have values. */
typedef rill_status stage_fn(rill_scope *s, struct routine *const routines[2],
                             rill_tensor *const inputs[], rill_tensor *outputs[]);

static inline bool any_is_symbolic(rill_tensor *const tensors[], size_t n)
{
    while (n > 0 && !tensor_is_symbolic(tensors[n - 1]))
        n--;
    return n > 0;
}

/* Call `function` in each run of the program that is being built. Its outputs are like those of the
 * first routine; the second may be NULL. */
rill_status stage_defer(rill_scope *s, stage_fn *function, struct routine *const routines[2],
                        rill_tensor *const inputs[], size_t n, rill_tensor *outputs[]);

#endif
