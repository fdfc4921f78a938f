/* Turning a model's nodes into Rill's ops: while a step is planned, or else at once. */
#ifndef ONNX_RUN_H
#define ONNX_RUN_H

#include "onnx/ops/op.h"

/* One pass over a model. `slots` has a tensor for each of its values that has been computed. */
struct onnx_run {
    struct onnx_model *model;
    rill_tensor **slots;
    rill_tensor **unrounded; /* the same for what ops that widen have given; NULL between steps */
};

/* Undo `run->slots` with free(). */
rill_status onnx_run_open(struct onnx_run *run, struct onnx_model *model, bool is_one_step);

rill_tensor *onnx_tensor_of(const struct onnx_run *run, const struct onnx_value *value);

/* What a call has said of its rows; see op.h. */
struct onnx_treatment {
    unsigned flags;
    uint64_t along;
};

/* Fill the slots of a node's outputs, or of those of all a step's nodes, with tensors of `s`. */
rill_status onnx_evaluate(const struct onnx_run *run, rill_scope *s, const struct onnx_node *node,
                          struct onnx_treatment *treatment);
rill_status onnx_evaluate_step(const struct onnx_run *run, rill_scope *s,
                               const struct onnx_step *step);

/* A step's `build`, between lists of values that need not be its own. */
rill_status onnx_build(rill_scope *s, const struct onnx_step *step, struct onnx_values from,
                       rill_tensor *const inputs[], struct onnx_values to, rill_tensor *outputs[]);

/* Run each step of a graph that is not inlined. The outputs belong to `s`. */
rill_status onnx_run_graph(const struct onnx_run *run, rill_scope *s,
                           const struct onnx_graph *graph, rill_tensor *const inputs[],
                           rill_tensor *outputs[]);

/* `t`, which now belongs to `s` as well. */
rill_tensor *onnx_keep(rill_scope *s, rill_tensor *t);

/* In idioms.c. If a node that has just been evaluated, in a planned step, ends an op that is
 * spelled out in several, put that op's result in its slot. */
rill_status onnx_recognise(const struct onnx_run *run, rill_scope *s, const struct onnx_node *node);

/* In rows.c. RILL_ERR_UNSUPPORTED unless the rows of inputs like these stay apart. With no inputs,
 * it checks only what does not depend on them. */
rill_status onnx_check_rows(struct onnx_model *model, rill_scope *s, rill_tensor *const inputs[]);

#endif
