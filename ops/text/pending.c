/* The ops that are held back beneath a tensor, and their labels, as text. */
#include "base/alloc.h"
#include "base/conventions.h"
#include "base/region.h"
#include "ops/grid.h"
#include "ops/op.h"
#include "ops/record.h"
#include "ops/text_buffer.h"

#include <stdio.h>
#include <string.h>

rill_tensor *rill_annotate(rill_scope *s, rill_tensor *x, const char *label)
{
    if (CALL_BEGIN(s, &x, 1))
        return op_fail(s);
    if (!label)
        return op_refuse(s, "the label is NULL");
    bool is_held = !tensor_data(x) && !x->reduced && !tensor_is_constant(x);
    rill_tensor *y = is_held ? build_identity(s, x) : build_alias(s, x);
    if (!is_error(y) && !(y->label = alloc_string(label, "a label")))
        return op_fail(s);
    return op_end(s, record(s, y, IDENTITY_RULE, &x, 1, NULL, 0));
}

/* Outside a program, far fewer ops are held back than this, which bounds the recursion. */
enum { MOST_LISTED = 1000 };

struct listing {
    struct region region;
    size_t count, begun;
    struct entry {
        rill_tensor *tensor; /* with a reference */
        const char *name;
        size_t n_operands, *operands;
    } * lines;
};

/* A view is shown as the op of its storage. Sets the line's name, and returns its operands, with
 * references. */
static rill_tensor **operands_of(struct listing *listing, struct entry *line)
{
    rill_tensor *t = line->tensor;
    const struct producer *producer = tensor_data(t) ? NULL : t->storage->producer;
    size_t n = producer ? producer->n_operands : 0;
    line->name = t->reduced ? "reduced" : t->is_constant ? tensor_op(t)->name : "data";
    if (!producer)
        return NULL;
    rill_tensor **operands = region_take(&listing->region, (n + 1) * sizeof(void *));
    line->operands = region_take(&listing->region, (n + 1) * sizeof *line->operands);
    if (listing->region.has_failed || (listing->begun += n) >= MOST_LISTED)
        line->name = "...";
    else if (tensor_take_operands(t, operands))
        *line = (struct entry){t, producer->op.name, n, line->operands};
    return operands;
}

/* Returns the tensor's line, which follows those of its operands. */
static size_t list(struct listing *listing, rill_tensor *t)
{
    for (size_t i = 0; i < listing->count; i++)
        if (listing->lines[i].tensor == t)
            return i;
    struct entry line = {tensor_ref(t)};
    rill_tensor **operands = operands_of(listing, &line);
    for (size_t i = 0; operands && i < line.n_operands; i++) {
        line.operands[i] = list(listing, operands[i]);
        tensor_unref(operands[i]);
    }
    listing->lines[listing->count] = line;
    return listing->count++;
}

/* Whatever it holds, it stays on its line. */
static void write_label(struct text *text, const char *label)
{
    text_escaped(text, (rill_string){label, strlen(label)}, ESCAPE_UNSAFE);
}

static void write_constant(struct text *text, double value)
{
    struct conventions callers;
    if (text->status || (text->status = conventions_suspend(&callers)))
        return;
    char digits[32];
    snprintf(digits, sizeof digits, ", value=%.9g", value);
    conventions_resume(&callers);
    text_put(text, digits);
}

static void write_op(struct text *text, const struct entry *line)
{
    text_put(text, dtypes[line->tensor->dtype].name);
    text_shape(text, tensor_shape(line->tensor), RILL_SHAPE_COMPACT);
    text_put(text, " ");
    text_put(text, line->name);
    text_put(text, "(");
    for (size_t i = 0; i < line->n_operands; i++) {
        text_put(text, i ? ", %" : "%");
        text_unsigned(text, line->operands[i]);
    }
    text_put(text, ")");
    if (line->tensor->is_constant)
        write_constant(text, tensor_op(line->tensor)->number);
    if (line->tensor->label) {
        text_put(text, ", label=");
        write_label(text, line->tensor->label);
    }
}

static void write_ops(struct text *text, const struct listing *listing)
{
    text_put(text, "IR {");
    for (size_t i = 0; i < listing->count; i++) {
        text_put(text, "\n  %");
        text_unsigned(text, i);
        text_put(text, " = ");
        write_op(text, &listing->lines[i]);
    }
    text_put(text, ", ROOT=0\n}");
}

static void write_labels(struct text *text, const struct listing *listing)
{
    text_put(text, "{");
    for (const struct entry *line = listing->lines; line < listing->lines + listing->count;
         line++) {
        if (!line->tensor->label)
            continue;
        text_put(text, "\n  shape=");
        text_shape(text, tensor_shape(line->tensor), RILL_SHAPE_SPACED);
        text_put(text, " ");
        write_label(text, line->tensor->label);
    }
    text_put(text, "\n}");
}

static char *text_of(rill_tensor *t, void (*write)(struct text *, const struct listing *),
                     const char *function)
{
    if (tensor_check(t, function))
        return NULL;
    struct text text = {function};
    struct listing listing = {0};
    if (!(listing.lines = region_take(&listing.region, MOST_LISTED * sizeof *listing.lines)))
        return NULL;
    list(&listing, t);
    text.status = listing.region.has_failed ? RILL_ERR_MEMORY : RILL_OK;
    write(&text, &listing);
    while (listing.count > 0)
        tensor_unref(listing.lines[--listing.count].tensor);
    region_free(&listing.region);
    return text_finish(&text);
}

char *rill_pending_text(rill_tensor *t)
{
    return text_of(t, write_ops, __func__);
}

char *rill_annotations(rill_tensor *t)
{
    return text_of(t, write_labels, __func__);
}
