/* A routine's plan as text, as a drawing, and in figures. */
#include "base/alloc.h"
#include "base/sized.h"
#include "ops/capture.h"
#include "ops/programs/program.h"
#include "ops/text_buffer.h"

ASSERT_NO_TAIL_PADDING(rill_plan_figures, constant_bytes);

/* What a buffer is to the caller. These count from 1, and are 0 for what it is not. */
struct about {
    size_t input, output, constant, temporary;
    size_t writer; /* the latest kernel so far */
};

struct describing {
    const rill_program *program;
    const struct plan *plan;
    struct about *about; /* each buffer */
    struct text text;
};

static bool is_a_kernel(const struct step *step)
{
    return (int)step->kernel.kind != NODE_NOTHING;
}

static rill_plan_figures figures_of(const struct plan *plan)
{
    rill_plan_figures figures = {sizeof figures, .tasks = plan->n_tasks,
                                 .arena_bytes = plan->arena_bytes,
                                 .least_arena_bytes = plan->least_arena_bytes};
    for (size_t i = 0; i < plan->n_steps; i++)
        figures.kernels += is_a_kernel(&plan->steps[i]);
    for (size_t i = 0; i < plan->n_constants; i++)
        figures.constant_bytes += rill_data_size(plan->constants[i].data);
    return figures;
}

static void identify_buffers(struct about about[], const struct routine *routine)
{
    const struct plan *plan = routine->plan;
    for (size_t i = 0; i < 2 * routine->n_inputs; i++)
        if (routine->inputs[i / 2].buffers[i % 2] != NO_BUFFER)
            about[routine->inputs[i / 2].buffers[i % 2]].input = i / 2 + 1;
    for (size_t i = 0; i < routine->n_outputs; i++)
        about[routine->outputs[i].buffer].output = i + 1;
    for (size_t i = 0, n_constants = 0, n_temporaries = 0; i < plan->n_buffers; i++) {
        about[i].constant = plan->given[i] ? ++n_constants : 0;
        about[i].temporary = plan->buffers[i].role == BUFFER_TEMPORARY ? ++n_temporaries : 0;
    }
}

/* ---- Phrases, which both styles use ---- */

static void put_name(struct text *text, const char *name)
{
    text_escaped(text, (rill_string){name, strlen(name)}, ESCAPE_BACKSLASH | ESCAPE_UNSAFE);
}

static void put_quoted(struct text *text, const char *name)
{
    text_put(text, "\"");
    put_name(text, name);
    text_put(text, "\"");
}

static void put_numbered(struct text *text, const char *before, size_t number)
{
    text_put(text, before);
    text_unsigned(text, number);
}

static void put_count(struct text *text, const char *before, size_t count, const char *noun)
{
    put_numbered(text, before, count);
    text_put(text, noun);
    text_put(text, count == 1 ? "" : "s");
}

static void put_summary(struct text *text, const struct plan *plan)
{
    rill_plan_figures figures = figures_of(plan);
    put_name(text, plan->name);
    put_count(text, ": ", figures.kernels, " kernel");
    put_count(text, " in ", figures.tasks, " task");
    if (figures.constant_bytes)
        put_count(text, "\nconstants: ", figures.constant_bytes, " byte");
    put_count(text, "\narena: ", figures.arena_bytes, " byte");
    if (figures.arena_bytes)
        put_numbered(text, "; the most that is live at once is ", figures.least_arena_bytes);
}

static void put_port(struct text *text, const struct describing *d, bool is_input, size_t index)
{
    const char *name = d->program->ports[is_input ? index : d->program->n_inputs + index].name;
    put_numbered(text, is_input ? "input " : "output ", index);
    if (name) {
        text_put(text, " ");
        put_quoted(text, name);
    }
}

/* An input that is given up is the same buffer as the output that it becomes. */
static void put_place(struct text *text, const struct describing *d, uint32_t buffer)
{
    const struct about *about = &d->about[buffer];
    if (about->input)
        put_port(text, d, true, about->input - 1);
    text_put(text, about->input && about->output ? " = " : "");
    if (about->output)
        put_port(text, d, false, about->output - 1);
    if (about->constant)
        put_numbered(text, "constant ", about->constant - 1);
    if (about->temporary)
        put_numbered(text, "temporary ", about->temporary - 1);
    if (d->plan->buffers[buffer].role == BUFFER_IN_ARENA)
        put_numbered(text, "arena + ", d->plan->buffers[buffer].offset);
}

/* A packed copy has no view. */
static void put_layout(struct text *text, const struct view *view)
{
    if (!view) {
        text_put(text, "packed");
        return;
    }
    text_put(text, dtypes[view->dtype].name);
    text_shape(text, view_shape(view), RILL_SHAPE_SPACED);
    if (!strides_are_row_major(view_shape(view), view->strides)) {
        for (size_t i = 0; i < view->rank; i++) {
            text_put(text, i ? ", " : ", strides [");
            text_signed(text, view->strides[i]);
        }
        text_put(text, "]");
    }
    if (view->offset)
        put_numbered(text, ", offset ", (size_t)view->offset);
}

/* "8 of 24 bytes" for a view of part of its buffer. */
static void put_bytes(struct text *text, const struct view *view, size_t whole)
{
    size_t seen = view ? dtypes[view->dtype].size : whole;
    for (size_t i = 0; view && i < view->rank; i++)
        seen *= (size_t)(view->strides[i] ? view->dims[i] : MIN(view->dims[i], 1));
    if (seen < whole)
        text_unsigned(text, seen);
    put_count(text, seen < whole ? " of " : "", whole, " byte");
}

/* "matmul on cpu" */
static void put_kind(struct text *text, const struct plan *plan, const struct step *step)
{
    const char *kind = kinds[step->kernel.kind].name;
    bool is_public = (int)step->kernel.kind < NODE_INPUT;
    for (kind += strlen(is_public ? "RILL_KERNEL_" : "NODE_"); *kind; kind++)
        text_repeat(text, (char)(*kind == '_' ? ' ' : *kind | 0x20), 1);
    text_put(text, " on ");
    put_name(text, rill_device_name(step->device));
    if (is_public && step->device != bridge_host(plan->rt) &&
        !bridge_accepts(step->device, &step->kernel))
        text_put(text, ", which leaves it to the host");
}

/* ---- As text ---- */

/* Pad the line that began at `start`, and leave at least two spaces. */
static void tabulate(struct text *text, size_t start, size_t column)
{
    if (text->status)
        return;
    size_t width = string_width((rill_string){text->bytes + start, text->length - start});
    text_repeat(text, ' ', MAX(column, width + 2) - width);
}

static void list_use(struct describing *d, const char *verb, uint32_t buffer,
                     const struct view *view)
{
    enum { LAYOUT_COLUMN = 36, BYTES_COLUMN = 78 };
    struct text *text = &d->text;
    size_t start = text->length;
    text_put(text, "       ");
    text_put(text, verb);
    put_place(text, d, buffer);
    tabulate(text, start, LAYOUT_COLUMN);
    put_layout(text, view);
    tabulate(text, start, BYTES_COLUMN);
    put_bytes(text, view, d->plan->buffers[buffer].bytes);
    text_put(text, "\n");
}

static void list_kernel(struct describing *d, const struct step *step, size_t number)
{
    struct text *text = &d->text;
    put_numbered(text, "  ", number);
    text_put(text, ". ");
    put_name(text, step->kernel.name);
    text_put(text, "  (");
    put_kind(text, d->plan, step);
    text_put(text, ")\n");
    for (const struct step_view *x = step->views + step->n_results; x < step->views + step->n_views;
         x++)
        list_use(d, "reads   ", step->buffers[x->buffer], &x->view);
    if (step->kernel.packed)
        list_use(d, "reads   ", step->buffers[step->kernel.packed], NULL);
    for (size_t i = 0; i < step->n_results; i++)
        list_use(d, step->updates ? "updates " : "writes  ", step->buffers[i],
                 &step->views[i].view);
}

static void list(struct describing *d)
{
    const struct plan *plan = d->plan;
    put_summary(&d->text, plan);
    text_put(&d->text, "\n");
    for (size_t i = 0, number = 0; i < plan->n_tasks; i++) {
        const struct plan_task *task = &plan->tasks[i];
        size_t before = number;
        put_numbered(&d->text, "\ntask ", i + 1);
        text_put(&d->text, "\n");
        for (const struct step *step = task->steps; step < task->steps + task->n_steps; step++)
            if (is_a_kernel(step))
                list_kernel(d, step, ++number);
        text_put(&d->text, number > before ? "" : "  only passes failures on\n");
    }
}

/* ---- As a drawing ---- */

/* Add `label` as an attribute, and empty it. Graphviz obeys backslashes and ampersands in one, and
 * cannot lay out a line of any length. */
static void put_label(struct text *text, struct text *label)
{
    enum { WIDEST = 160 };
    text->status = text->status ? text->status : label->status;
    text_put(text, "label=\"");
    for (size_t i = 0, width = 0; i < label->length; i++) {
        char c = label->bytes[i];
        bool starts_a_character = (c & 0xc0) != 0x80;
        width = c == '\n' ? 0 : width + starts_a_character;
        if (width > WIDEST)
            text_put(text, width == WIDEST + 1 && starts_a_character ? "..." : "");
        else if (c == '\n' || c == '&')
            text_put(text, c == '&' ? "&amp;" : "\\n");
        else if (c == '"' || c == '\\')
            text_add(text, (char[]){'\\', c}, 2);
        else
            text_add(text, &c, 1);
    }
    text_put(text, "\"];\n");
    label->length = 0;
}

/* An arrow into kernel `number` from whatever made the bytes; or, for 0, into an output. */
static void draw_arrow(struct describing *d, struct text *label, const struct view *view,
                       uint32_t buffer, size_t number)
{
    const struct about *about = &d->about[buffer];
    put_numbered(&d->text, about->writer ? "    k" : "    in",
                 about->writer ? about->writer : buffer);
    put_numbered(&d->text, number ? " -> k" : " -> out", number ? number : buffer);
    text_put(&d->text, " [");
    put_layout(label, view);
    text_put(label, "\n");
    put_bytes(label, view, d->plan->buffers[buffer].bytes);
    if (about->writer && number) {
        text_put(label, " at ");
        put_place(label, d, buffer);
    }
    put_label(&d->text, label);
}

static void draw_kernel(struct describing *d, struct text *label, const struct step *step,
                        size_t number)
{
    put_numbered(&d->text, "    k", number);
    text_put(&d->text, " [shape=box, ");
    text_unsigned(label, number);
    text_put(label, ". ");
    put_name(label, step->kernel.name);
    text_put(label, "\n");
    put_kind(label, d->plan, step);
    put_label(&d->text, label);
    bool reads_results = step->updates && !step->kernel.in_place;
    for (size_t i = reads_results ? 0 : step->n_results; i < step->n_views; i++)
        draw_arrow(d, label, &step->views[i].view, step->buffers[step->views[i].buffer], number);
    if (step->kernel.packed)
        draw_arrow(d, label, NULL, step->buffers[step->kernel.packed], number);
    for (size_t i = 0; i < step->n_results; i++)
        d->about[step->buffers[i]].writer = number;
}

static void draw(struct describing *d, const struct routine *routine)
{
    const struct plan *plan = d->plan;
    struct text label = {d->text.function};
    text_put(&d->text, "digraph plan {\n    graph [labelloc=t, ");
    put_summary(&label, plan);
    put_label(&d->text, &label);
    for (uint32_t i = 0; i < plan->n_buffers; i++) {
        const struct about *about = &d->about[i];
        if (!about->input && !about->constant)
            continue;
        put_numbered(&d->text, "    in", i);
        text_put(&d->text, about->input ? " [" : " [style=dashed, ");
        if (about->input)
            put_port(&label, d, true, about->input - 1);
        else
            put_place(&label, d, i);
        put_label(&d->text, &label);
    }
    for (size_t i = 0, number = 0; i < plan->n_steps; i++)
        if (is_a_kernel(&plan->steps[i]))
            draw_kernel(d, &label, &plan->steps[i], ++number);
    for (size_t i = 0; i < routine->n_outputs; i++) {
        const struct routine_output *output = &routine->outputs[i];
        const struct view view = view_of(output->model);
        put_numbered(&d->text, "    out", output->buffer);
        text_put(&d->text, " [peripheries=2, ");
        put_place(&label, d, output->buffer);
        put_label(&d->text, &label);
        if (view_count(&view))
            draw_arrow(d, &label, &view, output->buffer, 0);
    }
    text_put(&d->text, "}\n");
    free(label.bytes);
}

/* ---- The public calls ---- */

/* With a reference. NULL on failure. */
static struct routine *routine_for(rill_scope *s, const struct op *op, rill_program *program,
                                   rill_tensor *const inputs[])
{
    rill_tensor *no_outputs[1], **checked = NULL;
    struct routine *routine = NULL;
    if (!program_begin(s, op, program, inputs, no_outputs) &&
        !program_check_is_planned(s, program) &&
        (checked = alloc_zeroed(program->n_inputs, sizeof(void *), "a plan")) &&
        !program_check_inputs(s, program, inputs, checked))
        routine = program_routine(s, program, checked);
    free(checked);
    if (routine)
        op_end_several(s, NULL, 0);
    else
        op_fail_several(s, NULL, 0);
    return routine;
}

char *rill_program_plan(rill_scope *s, rill_program *program, rill_tensor *const inputs[],
                        rill_plan_style style)
{
    if (style != RILL_PLAN_TEXT && style != RILL_PLAN_GRAPHVIZ) {
        rill_fail(RILL_ERR_INVALID, "%s: %d is not a style", __func__, (int)style);
        return NULL;
    }
    struct routine *routine = routine_for(s, CALL_ROW, program, inputs);
    struct about *about =
        routine ? alloc_zeroed(routine->plan->n_buffers, sizeof *about, "a plan") : NULL;
    char *result = NULL;
    if (about) {
        struct describing d = {program, routine->plan, about, {__func__}};
        identify_buffers(about, routine);
        if (style == RILL_PLAN_TEXT)
            list(&d);
        else
            draw(&d, routine);
        result = text_finish(&d.text);
    }
    free(about);
    routine_release(routine);
    return result;
}

rill_status rill_program_figures(rill_scope *s, rill_program *program, rill_tensor *const inputs[],
                                 rill_plan_figures *figures)
{
    rill_plan_figures ours;
    if (!figures)
        return fail_null("%s: `figures` is NULL", __func__);
    rill_status status = sized_copy(&ours, sizeof ours, figures, "rill_plan_figures");
    if (status)
        return status;
    struct routine *routine = routine_for(s, CALL_ROW, program, inputs);
    if (!routine)
        return last_error()->status;
    ours = figures_of(routine->plan);
    ours.size = figures->size;
    memcpy(figures, &ours, MIN(ours.size, sizeof ours));
    routine_release(routine);
    return RILL_OK;
}
