/* ONNX models as programs. See docs/models.md.
 *
 * These wait for the disk. A damaged file is RILL_ERR_FORMAT, one past a limit is RILL_ERR_LIMIT,
 * and a model that needs what Rill lacks is RILL_ERR_UNSUPPORTED, whose message names all of that.
 */
#ifndef RILL_ONNX_H
#define RILL_ONNX_H

#include <rill/program.h>

RILL_BEGIN_DECLS

typedef struct rill_onnx_options {
    size_t size;
    /** Where its external data are; the model's own folder. A model in memory has none. */
    const char *data_folder RILL_ZERO;
    /** The inputs whose names match this shell pattern, such as "past*", are RILL_GIVEN_UP. */
    const char *given_up RILL_ZERO;
    /**
     * 1 refuses a run, with RILL_ERR_UNSUPPORTED, unless each row of the outputs depends only on
     * the same row of the inputs. A batch can then be cut anywhere along its first axis.
     */
    uint64_t independent_rows RILL_ZERO;
    uint64_t seed RILL_ZERO;              /**< for random ops that have none of their own */
    size_t plans RILL_ZERO;               /**< as in rill_program_options, for each stage */
    const char *skipped_passes RILL_ZERO; /**< as in rill_program_options */
} rill_onnx_options;

#define RILL_ONNX_OPTIONS(...) RILL_SIZED(rill_onnx_options, __VA_ARGS__)

/**
 * A program whose inputs are those of the model that have no initializer, in order, and whose
 * outputs are the model's. The weights are copied, so the file may then change. `options` may be
 * NULL. NULL on failure.
 */
RILL_API rill_program *rill_onnx_load(rill_runtime *rt, const char *path,
                                      const rill_onnx_options *options);

/** The same for a file's bytes. */
RILL_API rill_program *rill_onnx_load_memory(rill_runtime *rt, const void *bytes, size_t size,
                                             const rill_onnx_options *options);

/* ---- Looking at a model. Its texts may have any bytes, so escape them to print them. ---- */

typedef struct rill_onnx_value {
    const char *name;
    const char *type; /**< as the file declares it, such as "float32[batch, 3, 224, 224]" */
} rill_onnx_value;

typedef struct rill_onnx_op {
    const char *name; /**< after its domain, unless that is ONNX's own */
    size_t count;     /**< of nodes, with each call of a function counted as its body */
} rill_onnx_op;

/** Later releases may add fields. */
typedef struct rill_onnx_info {
    const char *producer;
    int64_t opset; /**< of ONNX's own domain; 0 if it uses none */
    const rill_onnx_value *inputs, *outputs;
    size_t n_inputs, n_outputs;
    const rill_onnx_op *ops; /**< the commonest first */
    size_t n_ops;
    uint64_t weights, weight_bytes; /**< the elements of all its tensors, and their stored size */
    const char *const *files;       /**< the paths of its external data */
    size_t n_files;
    const char *const *unsupported; /**< what it needs that Rill lacks */
    size_t n_unsupported;
} rill_onnx_info;

/** Read and check a model, but not its weights. It need not be supported. NULL on failure. */
RILL_API rill_onnx_info *rill_onnx_inspect(const char *path, const rill_onnx_options *options);
RILL_API void rill_onnx_info_free(rill_onnx_info *info);

RILL_END_DECLS
#endif
