#include "onnx/model.h"

#include <stdlib.h>

/* Functions that call functions can make a vast graph from a small file. This allows some 700,000
 * nodes, where large models have 20,000. */
#define MOST_GRAPH (512 * MIB)

void *onnx_take(struct onnx_model *model, size_t count, size_t size)
{
    if (count > (MOST_GRAPH - model->taken) / size) {
        rill_fail(RILL_ERR_LIMIT,
                  "its graph, apart from the weights, is over the limit of 512 MiB");
        return NULL;
    }
    model->taken += count * size;
    return region_zeroed(&model->region, MAX(count * size, 1));
}

char *onnx_format(struct onnx_model *model, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    char *text = onnx_take(model, size, 1);
    if (text)
        vsnprintf(text, size, format, again);
    va_end(again);
    va_end(args);
    return text;
}

const struct onnx_attribute *onnx_attribute(const struct onnx_node *node, const char *name)
{
    for (size_t i = 0; i < node->n_attributes; i++)
        if (!strcmp(node->attributes[i].name, name))
            return &node->attributes[i];
    return NULL;
}

rill_status onnx_fail_in_node(const struct onnx_node *node)
{
    return rill_fail(last_error()->status, "%.60s \"%.120s\": %s", node->type, node->name,
                     rill_last_error());
}

bool onnx_may_transform(const struct onnx_model *model)
{
    return !model->options.skipped_passes || !strstr(model->options.skipped_passes, "transform");
}

void onnx_model_free(struct onnx_model *model)
{
    if (!model)
        return;
    for (const struct onnx_graph *graph = model->graphs; graph; graph = graph->next)
        for (size_t i = 0; i < graph->n_steps; i++)
            rill_program_free(graph->steps[i].program);
    for (const struct onnx_weight *weight = model->weights; weight; weight = weight->next)
        rill_release(weight->tensor);
    region_free(&model->region);
    free(model);
}
