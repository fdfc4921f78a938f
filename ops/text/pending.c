/* The ops that are held back beneath a tensor, and their labels, as text. */
#include "base/alloc.h"
#include "base/conventions.h"
#include "ops/op.h"
#include "ops/record.h"
#include "ops/text/buffer.h"
#include "ops/text/grid.h"

#include <stdio.h>
#include <string.h>

rill_tensor *rill_annotate(rill_scope *s, rill_tensor *x, const char *label)
{
    if (CALL_BEGIN(s, &x, 1))
        return op_fail(s);
    if (!label)
        return op_refuse(s, "the label is NULL");
    rill_tensor *y = build_alias(s, x);
    if (!is_error(y) && !(y->label = alloc_string(label, "a label")))
        return op_fail(s);
    return op_end(s, record(s, y, IDENTITY_RULE, &x, 1, NULL, 0));
}

/* Each held op counts towards its users' weights, and has a few stored operands at most. */
enum { MOST_LISTED = (MAX_OPERANDS + 1) * (MAX_HELD + 1) };

struct listing {
    size_t count;
    struct entry {
        rill_tensor *tensor; /* with a reference */
        const char *name;
        double value;
        bool is_constant;
        size_t n_operands, operands[MAX_OPERANDS];
    } lines[MOST_LISTED];
};

/* Returns the tensor's line, which follows those of its operands. */
static size_t list(struct listing *listing, rill_tensor *t)
{
    for (size_t i = 0; i < listing->count; i++)
        if (listing->lines[i].tensor == t)
            return i;
    struct held held;
    tensor_held(t, &held);
    const char *name = held.name ? held.name : t->reduced ? "reduced" : "data";
    struct entry line = {tensor_ref(t), name, held.number, held_is(&held, RILL_OP_CONSTANT)};
    for (; line.n_operands < held_count(&held); line.n_operands++)
        line.operands[line.n_operands] = list(listing, held.operands[line.n_operands]);
    held_release(&held);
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
    if (line->is_constant)
        write_constant(text, line->value);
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
    struct listing listing;
    listing.count = 0;
    list(&listing, t);
    write(&text, &listing);
    while (listing.count > 0)
        tensor_unref(listing.lines[--listing.count].tensor);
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
