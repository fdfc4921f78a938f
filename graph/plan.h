/* A plan: the kernels that a graph comes to, the buffers between them, and the tasks that run them.
 *
 * Once it is made, a plan never changes, so any number of threads may run it at once. Each task in
 * flight has a reference to it.
 */
#ifndef GRAPH_PLAN_H
#define GRAPH_PLAN_H

#include "graph/graph.h"

enum buffer_role {
    BUFFER_UNUSED,    /* it has been merged into another */
    BUFFER_TEMPORARY, /* a datum that lasts until its last reader has run */
    BUFFER_IN_ARENA,
    BUFFER_ARENA,
    BUFFER_GIVEN, /* the caller's datum */
    BUFFER_OUTPUT /* a new datum for the caller */
};

struct plan_buffer {
    size_t bytes, offset; /* the second is within the arena */
    void *owner;          /* its value's, which lasts only as long as the graph */
    enum buffer_role role;
    bool is_given_up; /* it is given, and may be written */
    bool is_output;   /* it is new, or else was given up */
    bool is_from_a_call;
    bool holds_objects;                     /* these two are set only if the plan is described */
    uint8_t alignment;                      /* that its readers need */
    uint32_t same_as;                       /* its own index, unless it is unused */
    uint32_t first, last_write, last, slot; /* steps; the slot is for whoever is listing buffers */
};

/* Where a kernel finds a buffer: in one of its task's data. */
struct location {
    uint32_t use;
    size_t offset;
};

/* How a kernel sees one of its buffers. */
struct step_view {
    struct view view;
    uint32_t buffer; /* among the step's */
};

struct step {
    rill_kernel kernel; /* its kind may be one of the NODE_ ones */
    rill_device *device;
    int64_t work;          /* see base/cost.h */
    struct detail *detail; /* for a kind that runs alone */
    const void *arguments; /* the same */
    const char *annotation;

    /* For a trace, if the plan is described. The second is 0 unless it multiplies matrices, and
     * both numbers are 0 if they depend on values. */
    const char *layer;
    double flops, traffic;

    uint32_t n_results, n_buffers;
    uint32_t *buffers;          /* the plan's: the results, and then the inputs */
    struct location *locations; /* of each; NULL if they are the task's data, in order */
    bool updates;               /* it reads its results too */

    uint32_t n_views;        /* 0 unless the plan is described */
    struct step_view *views; /* the results, and then each operand that is loaded */
};

/* The arguments of a step of NODE_PACK. */
struct packing {
    rill_packing asked;
    bool is_verbatim; /* the source is in panels already, and is only replicated */
};

/* A datum that a task names. */
struct use {
    uint32_t buffer;
    uint8_t mode;
    bool is_last_write, is_last;
};

struct plan_task {
    const char *name;
    const struct step *steps;
    uint32_t n_steps, n_uses;
    struct use *uses;
    int64_t work;
};

struct constant {
    struct digest digest;
    rill_data *data; /* with a handle */
};

struct plan {
    atomic_size_t refs;
    struct region region;
    rill_runtime *rt;
    const char *name; /* of a task that has several steps */
    struct plan_buffer *buffers;
    struct step *steps;
    struct plan_task *tasks;
    uint32_t n_buffers, n_steps, n_tasks;
    uint32_t baton;                        /* see plan_keep_order(); 0 if there is none */
    bool is_all_on_host;                   /* so its inputs may start within their data */
    bool calls_back;                       /* its end may call an op's `done` */
    size_t arena_bytes, least_arena_bytes; /* the second is the most that is live at once */

    /* A program's; see compile.h. */
    rill_data **given;          /* for each buffer, the constant that it is, or NULL */
    struct constant *constants; /* by digest */
    size_t n_constants;
};

/* ---- Making one. Each step that fails has set the message. ---- */

/* Lower a graph whose stored values have been chosen. A plan that is `described` keeps what a trace
 * shows of its kernels. NULL on failure. */
struct plan *plan_lower(struct graph *graph, bool is_described);

/* Work in place: drop copies of buffers that are dead, and let maps write over inputs that are
 * given up. */
void plan_overwrite(struct plan *plan);

/* End with a step that passes any output's failure on to the others. */
rill_status plan_join(struct plan *plan, rill_device *device);

/* Have a device's kernels run in the plan's order, by each writing one empty datum. Every run then
 * has the same buffers live at once, and finds them all in the device's pool. */
void plan_keep_order(struct plan *plan);

/* Give the temporaries of the host's kernels places in one arena. */
rill_status plan_arena(struct plan *plan);

/* Last of all, make the tasks. If it `groups`, the host's kernels in a row share one. */
rill_status plan_tasks(struct plan *plan, bool groups);

/* Set `first`, `last_write` and `last` in every buffer. */
void plan_find_lifetimes(struct plan *plan);

/* The buffer that a stored value has ended up in. */
static inline uint32_t plan_buffer_of(const struct plan *plan, const struct value *value)
{
    return plan->buffers[value->buffer - 1].same_as;
}

static inline struct plan *plan_retain(const struct plan *plan)
{
    atomic_fetch_add(&((struct plan *)plan)->refs, 1);
    return (struct plan *)plan;
}

/* Accepts NULL. */
void plan_release(struct plan *plan);

/* ---- Running one ---- */

struct run {
    /* For each buffer. The caller sets those that are given, and the rest to NULL. Afterwards the
     * outputs are here, with handles, unless it has failed. */
    rill_data **data;
    const size_t *starts; /* NULL, or the bytes to skip in each */
    rill_data *(*new_datum)(const struct run *run, uint32_t buffer, const char *name);
    void *context;
    bool never_waits; /* not even for room, which the caller has made */
};

/* Submit its tasks. This may run some to make room, and waits only as a NODE_CALL does. */
rill_status plan_run(const struct plan *plan, const struct run *run);

/* Of one of a step's buffers, given those of its task's data. */
static inline void *step_address(const struct step *step, void *const data[], size_t buffer)
{
    const struct location *place = step->locations ? &step->locations[buffer] : NULL;
    return place ? (char *)data[place->use] + place->offset : data[buffer];
}

/* "float32[2, 3], float32[3] -> float32[2]", cut short if it is long. */
enum { STEP_TEXT_SIZE = 256 };
const char *step_shapes(char text[STEP_TEXT_SIZE], const struct step *step);

#endif
