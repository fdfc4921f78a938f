/* The ops that are held back beneath a tensor, and their labels, as text. */
#include "base/alloc.h"
#include "ops/op.h"
#include "ops/record.h"

#include <stdio.h>

rill_tensor *rill_annotate(rill_scope *s, rill_tensor *x, const char *label)
{
    if (CALL_BEGIN(s, &x, 1))
        return op_fail(s);
    if (!label)
        return op_refuse(s, "the label is NULL");
    rill_tensor *y = build_alias(s, x);
    if (!is_error(y) && !(y->label = alloc_string(label, "a label")))
        return op_fail(s);
    return op_end(s, record(s, y, identity_gradient, &x, 1, NULL, 0));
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
    struct entry line = {tensor_ref(t),
                         held.name    ? held.name
                         : t->reduced ? "reduced"
                                      : "data",
                         held.number, held_is(&held, RILL_OP_CONSTANT)};
    for (; line.n_operands < held_count(&held); line.n_operands++)
        line.operands[line.n_operands] = list(listing, held.operands[line.n_operands]);
    held_release(&held);
    listing->lines[listing->count] = line;
    return listing->count++;
}

static void write_sizes(FILE *out, const rill_tensor *t, const char *separator)
{
    fputc('[', out);
    for (size_t i = 0; i < t->rank; i++)
        fprintf(out, "%s%" PRId64, i ? separator : "", t->dims[i]);
    fputc(']', out);
}

static void write_ops(FILE *out, const struct listing *listing)
{
    fputs("IR {\n", out);
    for (size_t i = 0; i < listing->count; i++) {
        const struct entry *line = &listing->lines[i];
        fprintf(out, "  %%%zu = %s", i, dtypes[line->tensor->dtype].name);
        write_sizes(out, line->tensor, ",");
        fprintf(out, " %s(", line->name);
        for (size_t j = 0; j < line->n_operands; j++)
            fprintf(out, "%s%%%zu", j ? ", " : "", line->operands[j]);
        fputc(')', out);
        if (line->is_constant)
            fprintf(out, ", value=%.9g", line->value);
        if (line->tensor->label)
            fprintf(out, ", label=%s", line->tensor->label);
        fputs(i + 1 == listing->count ? ", ROOT=0\n}" : "\n", out);
    }
}

static void write_labels(FILE *out, const struct listing *listing)
{
    fputc('{', out);
    for (const struct entry *line = listing->lines; line < listing->lines + listing->count;
         line++) {
        if (!line->tensor->label)
            continue;
        fputs("\n  shape=", out);
        write_sizes(out, line->tensor, ", ");
        fprintf(out, " %s", line->tensor->label);
    }
    fputs("\n}", out);
}

static char *text_of(rill_tensor *t, void (*write)(FILE *, const struct listing *))
{
    if (rill_status_of(t))
        return NULL;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct listing listing;
    listing.count = 0;
    list(&listing, t);
    if (out)
        write(out, &listing);
    while (listing.count > 0)
        tensor_unref(listing.lines[--listing.count].tensor);
    bool failed = !out || ferror(out);
    if ((out && fclose(out)) || failed) {
        free(text);
        fail_memory(0, "text");
        return NULL;
    }
    return text;
}

char *rill_pending_text(rill_tensor *t)
{
    return text_of(t, write_ops);
}

char *rill_annotations(rill_tensor *t)
{
    return text_of(t, write_labels);
}
