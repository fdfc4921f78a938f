/* Programs: functions of tensors that Rill sees whole, plans once, and runs many times.
 *
 * Any number of threads and tasks may run one program at once, each in its own scope. The calls
 * that set something up come before its first run, or a look at a plan.
 */
#ifndef RILL_PROGRAM_H
#define RILL_PROGRAM_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

typedef struct rill_program rill_program;

/**
 * Sets each output, with ordinary ops in `s`. The inputs have dtypes and shapes, but no values, so
 * reading what depends on one is an error, as is drawing from a rill_random stream. Tensors from
 * outside are constants, whose values the program keeps.
 *
 * It is called once for each new set of dtypes, shapes and device, and once more if a watched input
 * comes. It runs as a task, so never twice at once, but perhaps on another thread.
 */
typedef rill_status rill_program_fn(rill_scope *s, rill_tensor *const inputs[],
                                    rill_tensor *outputs[], void *context);

/** NULL on failure. */
RILL_API rill_program *rill_program_new(rill_runtime *rt, rill_program_fn *build, size_t n_inputs,
                                        size_t n_outputs, void *context);

/**
 * An op that gives what `build` would. The outputs belong to `s`, and may be the same array as the
 * inputs. It does not wait for them. After a failure, each of them carries the error.
 */
RILL_API rill_status rill_program_run(rill_scope *s, rill_program *program,
                                      rill_tensor *const inputs[], rill_tensor *outputs[]);

/** Does not wait; runs in flight finish. */
RILL_API void rill_program_free(rill_program *program);

/** As it was made; 0 for NULL. */
RILL_API size_t rill_program_input_count(const rill_program *program);
RILL_API size_t rill_program_output_count(const rill_program *program);

/** NULL if it has none. */
RILL_API const char *rill_program_input_name(const rill_program *program, size_t index);
RILL_API const char *rill_program_output_name(const rill_program *program, size_t index);

/* ---- Setting one up ---- */

typedef struct rill_program_options {
    size_t size;
    const char *name RILL_ZERO; /**< in traces and messages; "program" */
    size_t plans RILL_ZERO;     /**< the most that it keeps; 16. The longest unused goes first. */
    void (*drop)(void *context) RILL_ZERO; /**< called by rill_program_free() */
    /** Passes to leave out, such as "fuse,fold", to find a fault or to measure them. */
    const char *skipped_passes RILL_ZERO;
    /**
     * Nothing is planned: every run calls `build` on its own thread, with the inputs themselves. It
     * can read values, and so run other programs as stages whose shapes depend on those.
     */
    uint64_t is_staged RILL_ZERO;
} rill_program_options;

#define RILL_PROGRAM_OPTIONS(...) RILL_SIZED(rill_program_options, __VA_ARGS__)

/** Replace all of its options, unless they have a `drop`, as a model's do. Texts are copied. */
RILL_API rill_status rill_program_set_options(rill_program *program,
                                              const rill_program_options *options);

enum {
    /**
     * An input that a run may overwrite, and that the caller does not use afterwards. It is copied
     * first if anything else can still see it, such as a view. If not, it becomes an error.
     */
    RILL_GIVEN_UP = 1,
    /** An input of at most 16 MiB that `build` can read. A run waits for it, and each new value has
     * a plan of its own. */
    RILL_BY_VALUE = 2
};

/** What a program says of an input or an output. A run refuses a tensor that does not fit. */
typedef struct rill_port {
    size_t size;
    const char *name RILL_ZERO;
    const rill_shape *shape RILL_ZERO; /**< NULL for any; a size of -1 is open */
    rill_dtype dtype RILL_ZERO;        /**< 0 for any. A rill_scalar() takes it. */
    uint32_t flags RILL_ZERO;          /**< of an input: RILL_GIVEN_UP, RILL_BY_VALUE or 0 */
} rill_port;

#define RILL_PORT(...) RILL_SIZED(rill_port, __VA_ARGS__)

/** Replace what it says of one input or output. The name and the shape are copied. */
RILL_API rill_status rill_program_set_input(rill_program *program, size_t index,
                                            const rill_port *port);
RILL_API rill_status rill_program_set_output(rill_program *program, size_t index,
                                             const rill_port *port);

/** These last as long as the program. NULL if there is no such index. */
RILL_API const rill_port *rill_program_input(const rill_program *program, size_t index);
RILL_API const rill_port *rill_program_output(const rill_program *program, size_t index);

/* ---- Looking at a plan. These make the one that a run with these inputs would use, and run
 * nothing. Only the inputs' dtypes and shapes matter, so rill_empty() will do, unless one is taken
 * by value. A staged program has no plan. ---- */

typedef enum rill_plan_style { RILL_PLAN_TEXT = 0, RILL_PLAN_GRAPHVIZ = 1 } rill_plan_style;

/**
 * Each kernel with its layer, fused ops and device, and the place, layout and bytes of what it
 * reads and writes. The wording may change. The caller frees it; NULL on failure.
 */
RILL_API char *rill_program_plan(rill_scope *s, rill_program *program, rill_tensor *const inputs[],
                                 rill_plan_style style);

typedef struct rill_plan_figures {
    size_t size;
    size_t kernels RILL_ZERO;
    size_t tasks RILL_ZERO;
    size_t arena_bytes RILL_ZERO;       /**< for the host's temporaries, in each run in flight */
    size_t least_arena_bytes RILL_ZERO; /**< the most of those that is live at once */
    size_t constant_bytes RILL_ZERO;    /**< that the plan keeps, and may share with others */
} rill_plan_figures;

/** Set `figures->size` first. */
RILL_API rill_status rill_program_figures(rill_scope *s, rill_program *program,
                                          rill_tensor *const inputs[], rill_plan_figures *figures);

/**
 * The same values, stored as the products of their device read them, so that a program needs no
 * second copy. They are a matrix to multiply by, in float32 or float16, or filters as
 * [taps..., channels, outputs]. It waits until they are stored. Any use outside a program unpacks
 * them again. If packing would not help, it gives `w`.
 */
RILL_API rill_tensor *rill_pack_weights(rill_scope *s, rill_tensor *w);

/* ---- Branches and loops. They are ops that wait for each condition, a bool of one element. In a
 * `build`, that happens in each run, and they have no gradient. ---- */

/** Run one of two programs, whose outputs have the same dtypes and shapes. */
RILL_API rill_status rill_if(rill_scope *s, rill_tensor *condition, rill_program *if_true,
                             rill_program *if_false, rill_tensor *const inputs[],
                             rill_tensor *outputs[]);

/**
 * Run `body` for as long as its first input is true. Each time, its outputs replace as many of its
 * inputs, from the first, and keep their dtypes and shapes. `outputs` gets the last of them.
 */
RILL_API rill_status rill_while(rill_scope *s, rill_program *body, rill_tensor *const inputs[],
                                rill_tensor *outputs[]);

/**
 * The same, with no condition, `count` times. That is one int64, or a rill_scalar(), and below 1
 * means never. It does not wait for each round, so other work can run beside it.
 */
RILL_API rill_status rill_for(rill_scope *s, rill_tensor *count, rill_program *body,
                              rill_tensor *const inputs[], rill_tensor *outputs[]);

RILL_END_DECLS
#endif
