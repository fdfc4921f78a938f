/* Sequences of tensors, and optional values, which live only within a model. */
#include "base/alloc.h"
#include "onnx/ops/shared.h"

/* Sequences share a list, of which each has the first part. So a loop that appends to one again and
 * again copies nothing. Only the run that made a list changes it. */
struct list {
    atomic_size_t refs;  /* the last may go on any thread */
    rill_tensor **items; /* retained */
    size_t n, capacity;
};

/* With no list, it is an optional value that is absent. */
struct sequence {
    struct list *list;
    size_t n;
};

static void *copy_sequence(const void *value)
{
    struct sequence *copy = alloc_zeroed(1, sizeof *copy, "a sequence");
    if (copy && (*copy = *(const struct sequence *)value).list)
        copy->list->refs++;
    return copy;
}

static void release_list(struct list *list)
{
    if (!list || --list->refs)
        return;
    while (list->n > 0)
        rill_release(list->items[--list->n]);
    free(list->items);
    free(list);
}

static void free_sequence(void *value)
{
    release_list(((struct sequence *)value)->list);
    free(value);
}

static const rill_variant_type sequence_type = {sizeof sequence_type, "onnx::Sequence",
                                                copy_sequence, free_sequence};

static rill_tensor *boxed(struct onnx_call *c, struct sequence sequence)
{
    rill_device *device = rill_scope_device(c->s);
    rill_scope_set_device(c->s, c->model->cpu);
    rill_tensor *t = F(from, RILL_VARIANT, RILL_SHAPE_SCALAR,
                       &(rill_variant){&sequence_type, &sequence}, sizeof(rill_variant));
    rill_scope_set_device(c->s, device);
    return t;
}

static struct sequence unboxed(struct onnx_call *c, rill_tensor *t)
{
    rill_variant variant = {0};
    if (DTYPE(t) == RILL_VARIANT && rill_read(t, &variant, sizeof variant))
        onnx_keep_last_error(c);
    if (variant.type == &sequence_type)
        return *(const struct sequence *)variant.value;
    REFUSE("a value that should be a sequence is not one");
    return (struct sequence){0};
}

rill_tensor *const *onnx_items(struct onnx_call *c, rill_tensor *sequence, size_t *n)
{
    struct sequence it = unboxed(c, sequence);
    *n = it.n;
    return it.list ? it.list->items : NULL;
}

static void add(struct onnx_call *c, struct list *list, rill_tensor *const items[], size_t n)
{
    if (n && !c->error &&
        array_reserve(&list->items, &list->capacity, list->n + n, sizeof(void *), "a sequence"))
        onnx_keep_last_error(c);
    for (size_t i = 0; i < n && HAS_RANK(items[i], 0, MAX_RANK); i++) {
        if (DTYPE(items[i]) == RILL_VARIANT)
            REFUSE("a sequence cannot hold another");
        else
            list->items[list->n++] = rill_retain(items[i]);
    }
}

/* A new list, in which `item`, unless it is NULL, takes the place of those from `start` to `end`.
 */
static rill_tensor *spliced(struct onnx_call *c, rill_tensor *const items[], size_t n, size_t start,
                            size_t end, rill_tensor *item)
{
    struct list *list = alloc_zeroed(1, sizeof *list, "a sequence");
    if (!list)
        return onnx_keep_last_error(c);
    list->refs = 1;
    add(c, list, items, start);
    add(c, list, &item, item != NULL);
    if (end < n)
        add(c, list, items + end, n - end);
    rill_tensor *t = boxed(c, (struct sequence){list, list->n});
    release_list(list);
    return t;
}

rill_tensor *onnx_sequence(struct onnx_call *c, rill_tensor *const items[], size_t n)
{
    return spliced(c, items, n, n, n, NULL);
}

rill_tensor *onnx_appended(struct onnx_call *c, rill_tensor *sequence, rill_tensor *item)
{
    struct sequence it = unboxed(c, sequence);
    if (!it.list || it.n < it.list->n)
        return spliced(c, it.list ? it.list->items : NULL, it.n, it.n, it.n, item);
    add(c, it.list, &item, 1);
    return boxed(c, (struct sequence){it.list, it.list->n});
}

/* ---- The ops ---- */

static rill_tensor *construct(struct onnx_call *c)
{
    return onnx_sequence(c, c->in, c->n_in);
}

/* One of the first `limit` places, where a negative one counts back from `n`. */
static size_t place(struct onnx_call *c, rill_tensor *position, size_t n, size_t limit)
{
    int64_t given = INTEGER(position, -1), at = given < 0 ? given + (int64_t)n : given;
    if (at < 0 || at >= (int64_t)limit)
        REFUSE("position %" PRId64 " is outside a sequence of %zu", given, n);
    return c->error ? 0 : (size_t)at;
}

static rill_tensor *insert(struct onnx_call *c)
{
    size_t n;
    rill_tensor *const *items = onnx_items(c, X, &n);
    size_t at = IN(2) ? place(c, IN(2), n, n + 1) : n;
    return at == n ? onnx_appended(c, X, IN(1)) : spliced(c, items, n, at, at, IN(1));
}

static rill_tensor *erase(struct onnx_call *c)
{
    size_t n;
    rill_tensor *const *items = onnx_items(c, X, &n);
    size_t at = place(c, IN(1), n, n);
    return c->error ? c->error : spliced(c, items, n, at, at + 1, NULL);
}

static rill_tensor *item_at(struct onnx_call *c)
{
    size_t n;
    rill_tensor *const *items = onnx_items(c, X, &n);
    size_t at = place(c, IN(1), n, n);
    return c->error ? c->error : items[at];
}

static rill_tensor *length(struct onnx_call *c)
{
    return F(full, RILL_INT64, RILL_SHAPE_SCALAR, (int64_t)unboxed(c, X).n);
}

static rill_tensor *split(struct onnx_call *c)
{
    struct onnx_list sizes = INTEGERS(IN(1));
    int64_t axis = AXIS(RANK(X), INT("axis")), total = DIM(X, axis), start = 0;
    int64_t each = !IN(1) ? 1 : !RANK(IN(1)) && sizes.n ? MAX(*sizes.at, -1) : 0;
    int64_t n = each > 0 ? CEIL_DIV(total, each) : (int64_t)sizes.n;
    rill_tensor **parts = onnx_scratch(c, n, sizeof(void *));
    for (int64_t i = 0; parts && i < n; i++) {
        int64_t size = each > 0 ? MIN(each, total - start) : sizes.at[i];
        if (size < 0 || size > total - start)
            return REFUSE("its sizes do not fit the %" PRId64 " of the axis", total);
        parts[i] = IN(1) || INT("keepdims") ? F(narrow, X, axis, start, start + size)
                                            : F(select, X, axis, i);
        start += size;
    }
    return parts && start == total
               ? onnx_sequence(c, parts, (size_t)n)
               : REFUSE("its sizes do not add up to the %" PRId64 " of the axis", total);
}

static rill_tensor *join(struct onnx_call *c)
{
    size_t n;
    rill_tensor *const *items = onnx_items(c, X, &n);
    return INT("new_axis") ? F(stack, items, n, INT("axis")) : F(concat, items, n, INT("axis"));
}

static bool is_absent(struct onnx_call *c)
{
    return !X || (DTYPE(X) == RILL_VARIANT && !unboxed(c, X).list);
}

static rill_tensor *optional(struct onnx_call *c)
{
    return X ? X : boxed(c, (struct sequence){0});
}

static rill_tensor *has_element(struct onnx_call *c)
{
    return F(full, RILL_BOOL, RILL_SHAPE_SCALAR, !is_absent(c));
}

static rill_tensor *get_element(struct onnx_call *c)
{
    return is_absent(c) ? REFUSE("the value is absent") : X;
}

#define MAKES (EAGER | GIVES_SEQUENCE)

/* clang-format off */
const struct onnx_op onnx_sequence_ops[] = {
    {"ConcatFromSequence", 11, "T", 1, join, EAGER, RULES(REQUIRED("axis", ONNX_INT), A_FLAG("new_axis", 0))},
    {"Optional", 15, "t", 1, optional, MAKES, RULES({"type", ONNX_TYPE})},
    {"OptionalGetElement", 15, "T", 1, get_element, ROWWISE},
    {"OptionalHasElement", 15, "t", 1, has_element, EAGER},
    {"SequenceAt", 11, "TV", 1, item_at, EAGER},
    {"SequenceConstruct", 11, "T*", 1, construct, MAKES},
    {"SequenceEmpty", 11, "", 1, construct, MAKES, RULES(A_DTYPE("dtype", 1))},
    {"SequenceErase", 11, "Tv", 1, erase, MAKES},
    {"SequenceInsert", 11, "TTv", 1, insert, MAKES},
    {"SequenceLength", 11, "T", 1, length, EAGER},
    {"SplitToSequence", 11, "Tv", 1, split, MAKES, RULES(AN_INT("axis", 0), A_FLAG("keepdims", 1))},
    {0},
};
/* clang-format on */
