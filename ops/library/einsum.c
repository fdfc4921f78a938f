/* Reading einsum's subscripts into a contraction. */
#include "ops/library/contraction.h"

#include <stdlib.h>
#include <string.h>

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Read letters and one "...", which stands for `*dots` axes, or for what is left of the term's
 * tensor. */
static const char *parse_term(const char *text, struct term *term, size_t *dots)
{
    size_t length = strcspn(text, ",-"), letters = 0;
    for (size_t i = 0; i < length; i++)
        letters += is_letter(text[i]);
    size_t wanted = term->tensor ? term->tensor->rank - MIN(letters, term->tensor->rank) : *dots;
    bool dotted = false;
    for (const char *end = text + length; text < end && letters + wanted <= MAX_RANK; text++) {
        if (is_letter(*text)) {
            term->labels[term->rank++] = (uint16_t)*text;
        } else if (!dotted && !strncmp(text, "...", 3)) {
            for (size_t left = wanted; left-- > 0;)
                term->labels[term->rank++] = (uint16_t)(FIRST_NUMBERED + left);
            *dots = MAX(*dots, wanted);
            dotted = true;
            text += 2;
        } else if (*text != ' ') {
            break;
        }
    }
    return text;
}

static rill_status size_labels(struct contraction *c, const struct term *term, unsigned counts[])
{
    const int64_t *dims = term->tensor->dims;
    for (size_t i = 0; i < term->rank; i++) {
        size_t label = term->labels[i];
        bool repeats = axis_of(term, label) < i; /* a diagonal does not broadcast */
        int64_t known = repeats ? dims[axis_of(term, label)] : c->sizes[label];
        if (dims[i] != known && (repeats || (dims[i] != 1 && known != 1)))
            return refuse(c->s, "%s has sizes %" PRId64 " and %" PRId64,
                          label < FIRST_NUMBERED ? (char[]){'"', (char)label, '"', 0}
                                                 : "an axis of \"...\"",
                          known, dims[i]);
        c->sizes[label] = dims[i] == 1 ? c->sizes[label] : dims[i];
        counts[label]++;
    }
    return RILL_OK;
}

/* Without "->", the output is "...", and then the letters that come once, in order. */
static rill_status imply_output(struct contraction *c, size_t dots, const unsigned counts[])
{
    struct term *output = &c->output;
    size_t rank = dots;
    for (size_t label = 0; label < FIRST_NUMBERED; label++)
        rank += counts[label] == 1;
    if (shape_check_rank(c->s->op, (rill_shape){rank, c->sizes}))
        return RILL_ERR_LIMIT;
    while (dots-- > 0)
        output->labels[output->rank++] = (uint16_t)(FIRST_NUMBERED + dots);
    for (uint16_t label = 0; output->rank < rank; label++)
        if (counts[label] == 1)
            output->labels[output->rank++] = label;
    return RILL_OK;
}

static rill_status parse(struct contraction *c, const char *subscripts)
{
    unsigned counts[N_LABELS] = {0};
    const char *text = subscripts;
    size_t dots = 0;
    for (size_t i = 0; i < c->n; i++) {
        struct term *term = &c->terms[i];
        text = parse_term(text, term, &dots);
        if (*text && *text != ',' && *text != '-')
            break;
        if ((*text == ',') != (i + 1 < c->n))
            return refuse(c->s, "\"%.200s\" does not have %zu operands", subscripts, c->n);
        if (term->rank != term->tensor->rank)
            return refuse(c->s, "\"%.200s\" does not name the axes of operand %zu, of shape %s",
                          subscripts, i + 1, SHAPE_OF(term->tensor));
        if (size_labels(c, term, counts))
            return RILL_ERR_INVALID;
        text += *text == ',';
    }
    if (!strncmp(text, "->", 2))
        text = parse_term(text + 2, &c->output, &dots);
    else if (imply_output(c, dots, counts))
        return RILL_ERR_LIMIT;
    if (*text)
        return refuse(c->s, "cannot read \"%.200s\" from character %zu on", subscripts,
                      (size_t)(text - subscripts) + 1);
    for (size_t i = 0; i < c->output.rank; i++)
        if (!counts[c->output.labels[i]] || axis_of(&c->output, c->output.labels[i]) < i)
            return refuse(c->s, "the output of \"%.200s\" has \"%c\" twice, or from no operand",
                          subscripts, c->output.labels[i]);
    return RILL_OK;
}

rill_tensor *rill_einsum(rill_scope *s, const char *subscripts, rill_tensor *const xs[], size_t n)
{
    rill_dtype dtype;
    if (op_begin(s, &op_einsum, xs, n) || check_list(s, xs, n, 1) ||
        check_promotion(s, xs, n, &dtype))
        return op_fail(s);
    if (!subscripts)
        return op_refuse(s, "the subscripts are NULL");
    if (n > MOST_TERMS)
        return op_end(s, rill_error(s, RILL_ERR_LIMIT,
                                    "einsum: %zu operands are more than the limit of %d", n,
                                    MOST_TERMS));
    struct contraction *c = contraction_new(s, xs, n, dtype);
    rill_tensor *y = !c || parse(c, subscripts) ? scope_fail(s) : contract(c);
    free(c);
    return op_end(s, y);
}
