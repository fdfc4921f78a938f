/* The public calls: from a file to a program. */
#include "base/alloc.h"
#include "base/escape.h"
#include "base/sized.h"
#include "onnx/run.h"

#include <fnmatch.h>

ASSERT_NO_TAIL_PADDING(rill_onnx_options, skipped_passes);

/* Put the model's name before the last message, and escape what a terminal would obey. */
static rill_status fail_in_model(const char *name)
{
    enum { LONGEST = 200 };
    size_t cut = MAX(strlen(name), LONGEST) - LONGEST;
    rill_fail(last_error()->status, "%s%s: %s", cut ? "..." : "", name + cut, rill_last_error());
    return escape_last_error();
}

/* ---- Programs ---- */

static rill_status build_step(rill_scope *s, rill_tensor *const inputs[], rill_tensor *outputs[],
                              void *context)
{
    const struct onnx_step *step = context;
    return onnx_build(s, step, step->inputs, inputs, step->outputs, outputs);
}

static rill_status build_whole(rill_scope *s, rill_tensor *const inputs[], rill_tensor *outputs[],
                               void *context)
{
    struct onnx_model *model = context;
    const struct onnx_graph *graph = model->graph;
    return onnx_build(s, graph->steps, graph->inputs, inputs, graph->outputs, outputs) ||
                   (model->options.independent_rows && onnx_check_rows(model, s, inputs))
               ? fail_in_model(model->name)
               : RILL_OK;
}

static rill_status run_stages(rill_scope *s, rill_tensor *const inputs[], rill_tensor *outputs[],
                              void *context)
{
    struct onnx_model *model = context;
    struct onnx_run run;
    rill_status status = onnx_run_open(&run, model, false);
    status = status ? status : onnx_run_graph(&run, s, model->graph, inputs, outputs);
    for (size_t i = 0; !status && i < model->graph->outputs.n; i++)
        outputs[i] = onnx_bring(s, outputs[i]);
    free(run.slots);
    return status ? fail_in_model(model->name) : RILL_OK;
}

static void drop_model(void *model)
{
    onnx_model_free(model);
}

/* If several steps took an input, the first could not overwrite it. */
static uint32_t flags_of(const struct onnx_step *step, const struct onnx_value *input)
{
    const struct onnx_model *model = step->model;
    if (onnx_takes_by_value(step, input))
        return RILL_BY_VALUE;
    bool is_given_up = model->options.given_up && step->graph == model->graph && !input->producer &&
                       input->n_steps == 1 && !fnmatch(model->options.given_up, input->name, 0);
    return is_given_up ? RILL_GIVEN_UP : 0;
}

static rill_program_options options_of(const struct onnx_model *model)
{
    return (rill_program_options){sizeof(rill_program_options), model->name, model->options.plans,
                                  .skipped_passes = model->options.skipped_passes};
}

static rill_status make_stage(rill_runtime *rt, struct onnx_step *step)
{
    rill_program_options options = options_of(step->model);
    if (!(step->program = rill_program_new(rt, build_step, step->inputs.n, step->outputs.n, step)))
        return last_error()->status;
    rill_status status = rill_program_set_options(step->program, &options);
    for (size_t i = 0; !status && i < step->inputs.n; i++)
        status = rill_program_set_input(step->program, i,
                                        RILL_PORT(.flags = flags_of(step, step->inputs.at[i])));
    return status;
}

static rill_status make_stages(rill_runtime *rt, const struct onnx_model *model)
{
    rill_status status = RILL_OK;
    for (const struct onnx_graph *graph = model->graphs; model->graph->cut && graph;
         graph = graph->next)
        for (struct onnx_step *step = graph->steps; !status && step < graph->steps + graph->n_steps;
             step++)
            if (!graph->is_inlined && !onnx_step_is_eager(step) && step->n_nodes)
                status = make_stage(rt, step);
    return status;
}

/* Outputs' shapes are left out: tools often declare them wrongly, and nothing depends on them. */
static rill_status declare_ports(rill_program *program, const struct onnx_graph *graph)
{
    const struct onnx_declaration *it = graph->declared;
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < graph->inputs.n; i++, it++) {
        const struct onnx_value *input = graph->inputs.at[i];
        status = rill_program_set_input(
            program, i,
            RILL_PORT(.name = input->name, .shape = it->shape, .dtype = onnx_dtype(it->type),
                      .flags = graph->cut ? 0 : flags_of(graph->steps, input)));
    }
    for (size_t i = 0; !status && i < graph->outputs.n; i++, it++)
        status = rill_program_set_output(
            program, i,
            RILL_PORT(.name = graph->outputs.at[i]->name, .dtype = onnx_dtype(it->type)));
    return status;
}

/* If it succeeds, the program has the model. */
static rill_program *program_of(rill_runtime *rt, struct onnx_model *model)
{
    const struct onnx_graph *graph = model->graph;
    rill_program_options options = options_of(model);
    options.drop = drop_model;
    options.is_staged = graph->cut != NULL;
    rill_program *program = rill_program_new(rt, graph->cut ? run_stages : build_whole,
                                             graph->inputs.n, graph->outputs.n, model);
    if (program && !make_stages(rt, model) && !declare_ports(program, graph) &&
        !rill_program_set_options(program, &options))
        return program;
    rill_program_free(program);
    return NULL;
}

/* ---- Loading ---- */

static rill_status check_start(struct wire *w)
{
    char head[32];
    size_t length = MIN(w->source->size, sizeof head);
    wire_copy(w, (struct span){0, length}, head);
    const char *other = length > 1 && !memcmp(head, "PK", 2)
                            ? "a ZIP archive, such as a PyTorch checkpoint or an npz file"
                            : source_mistaken_for(head, length);
    if (!length || other)
        wire_fail(w, RILL_ERR_FORMAT, "it is %s", other ? other : "empty");
    return w->status;
}

static rill_status refuse_unsupported(const rill_onnx_info *info)
{
    enum { ROOM = MESSAGE_SIZE - 300 };
    size_t i = 1;
    rill_fail(RILL_ERR_UNSUPPORTED, "it needs what Rill lacks: %s", *info->unsupported);
    for (;
         i < info->n_unsupported && strlen(rill_last_error()) + strlen(info->unsupported[i]) < ROOM;
         i++)
        rill_fail(RILL_ERR_UNSUPPORTED, "%s, %s", rill_last_error(), info->unsupported[i]);
    if (i < info->n_unsupported)
        rill_fail(RILL_ERR_UNSUPPORTED, "%s and %zu more, which `rill show` lists",
                  rill_last_error(), info->n_unsupported - i);
    return RILL_ERR_UNSUPPORTED;
}

static rill_status take_options(struct onnx_model *model, const char *name,
                                const rill_onnx_options *options)
{
    rill_onnx_options *ours = &model->options;
    rill_status status =
        options ? sized_copy(ours, sizeof *ours, options, "rill_onnx_options") : RILL_OK;
    const char *slash = strrchr(name, '/');
    model->name = region_string(&model->region, slash ? slash + 1 : name);
    ours->data_folder = region_string(&model->region, ours->data_folder);
    ours->given_up = region_string(&model->region, ours->given_up);
    ours->skipped_passes = region_string(&model->region, ours->skipped_passes);
    return status ? status : model->region.has_failed ? RILL_ERR_MEMORY : RILL_OK;
}

/* Everything is checked before any weight is read. With no runtime, none is. */
static rill_status read_model(struct onnx_model *model, const struct source *source,
                              const char *path, rill_runtime *rt)
{
    struct wire w;
    struct span file = wire_open(&w, source);
    if (check_start(&w) || onnx_read(model, &w, file) || onnx_order(model) ||
        onnx_check_support(model))
        return last_error()->status;
    if (rt && model->info.n_unsupported)
        return refuse_unsupported(&model->info);
    bool failed = onnx_load_weights(model, &w, path, NULL) ||
                  (rt && (onnx_load_weights(model, &w, path, rt) || onnx_plan_steps(model) ||
                          (model->options.independent_rows && onnx_check_rows(model, NULL, NULL))));
    return failed ? last_error()->status : RILL_OK;
}

/* From `path`, or else from `memory`. With a runtime, this gives a program; otherwise, the model.
 */
static void *load(rill_runtime *rt, const char *path, struct source memory,
                  const rill_onnx_options *options)
{
    const char *name = path ? path : "the model in memory";
    struct source file = {-1};
    struct onnx_model *model = alloc_zeroed(1, sizeof *model, "a model");
    void *result = NULL;
    if (model && !take_options(model, name, options) &&
        !(path && source_open(&file, path, WIRE_LARGEST, false)) &&
        !read_model(model, path ? &file : &memory, path, rt))
        result = rt ? (void *)program_of(rt, model) : model;
    source_close(&file);
    if (!result) {
        fail_in_model(name);
        onnx_model_free(model);
    }
    return result;
}

static rill_status check_path(const char *path, const char *function)
{
    return path && *path ? RILL_OK
                         : rill_fail(RILL_ERR_INVALID, "%s: the path is %s", function,
                                     path ? "empty" : "NULL");
}

static rill_status check_runtime(const rill_runtime *rt, const char *function)
{
    return rt ? RILL_OK : fail_null("%s: the runtime is NULL", function);
}

rill_program *rill_onnx_load(rill_runtime *rt, const char *path, const rill_onnx_options *options)
{
    return check_runtime(rt, __func__) || check_path(path, __func__)
               ? NULL
               : load(rt, path, (struct source){-1}, options);
}

rill_program *rill_onnx_load_memory(rill_runtime *rt, const void *bytes, size_t size,
                                    const rill_onnx_options *options)
{
    if (check_runtime(rt, __func__) ||
        (!bytes && size && rill_fail(RILL_ERR_INVALID, "%s: the bytes are NULL", __func__)))
        return NULL;
    return load(rt, NULL, (struct source){-1, (char *)bytes, size}, options);
}

rill_onnx_info *rill_onnx_inspect(const char *path, const rill_onnx_options *options)
{
    return check_path(path, __func__) ? NULL : load(NULL, path, (struct source){-1}, options);
}

void rill_onnx_info_free(rill_onnx_info *info)
{
    onnx_model_free((struct onnx_model *)info);
}
