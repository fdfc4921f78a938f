#include "ops/library/contraction.h"

#include "base/alloc.h"
#include "ops/library/room.h"
#include "ops/library/slices.h"
#include "ops/library/tiles.h"
#include "ops/library/views.h"
#include "ops/weak.h"

#include <string.h>

static bool has(const struct term *term, size_t label)
{
    return axis_of(term, label) < term->rank;
}

static void count_uses(struct contraction *c, const struct term *term, int change)
{
    for (size_t i = 0; i < term->rank; i++)
        c->uses[term->labels[i]] += (unsigned)change;
}

/* ---- One term ---- */

static void drop_label(struct term *term, size_t axis)
{
    memmove(&term->labels[axis], &term->labels[axis + 1],
            (--term->rank - axis) * sizeof *term->labels);
}

/* Keep the diagonal of two axes, which then comes last. */
static void take_diagonal(rill_scope *s, struct term *term, size_t first, size_t second,
                          int64_t size)
{
    rill_tensor *t =
        F(moveaxis, term->tensor, RILL_AXES((int64_t)first, (int64_t)second), RILL_AXES(-2, -1));
    uint16_t label = term->labels[first];
    drop_label(term, second);
    drop_label(term, first);
    term->labels[term->rank++] = label;
    rill_dims dims;
    if (!is_error(t))
        t = F(reshape, t,
              resized(&dims, (rill_shape){term->rank, t->dims}, term->rank - 1, size * size));
    term->tensor = sliced(s, t, (struct cut){term->rank - 1, 0, size, size + 1});
}

/* Leave each label once, and none on an axis of size 1 that is only broadcast. */
static void simplify(struct contraction *c, struct term *term)
{
    rill_scope *s = c->s;
    for (size_t axis = term->rank; axis-- > 0 && !is_error(term->tensor);) {
        if (term->tensor->dims[axis] != c->sizes[term->labels[axis]]) {
            term->tensor = F(squeeze, term->tensor, RILL_AXES((int64_t)axis));
            drop_label(term, axis);
        }
    }
    for (size_t axis = 0; axis < term->rank; axis++) {
        size_t first = axis_of(term, term->labels[axis]);
        if (first < axis) {
            take_diagonal(s, term, first, axis, c->sizes[term->labels[axis]]);
            axis = 0;
        }
    }
}

static void sum_unshared(struct contraction *c, struct term *term)
{
    rill_scope *s = c->s;
    int64_t axes[MAX_RANK];
    size_t n = 0;
    for (size_t axis = term->rank; axis-- > 0;) {
        if (c->uses[term->labels[axis]] == 1) {
            axes[n++] = (int64_t)axis;
            drop_label(term, axis);
        }
    }
    if (n)
        term->tensor =
            F(astype, F(sum, term->tensor, (rill_axes){n, axes}, false), term->tensor->dtype);
}

/* ---- Two terms ---- */

enum role { BATCH, OWN, SUMMED, N_ROLES };

static enum role role_of(const struct contraction *c, size_t label, const struct term *other)
{
    return !has(other, label) ? OWN : c->uses[label] > 2 ? BATCH : SUMMED;
}

/* `term` as [batch, own, summed]. Shared labels go in the order that `leader` has them. */
static rill_tensor *as_matrices(struct contraction *c, const struct term *term,
                                const struct term *other, const struct term *leader)
{
    size_t order[MAX_RANK], n = 0;
    int64_t sizes[N_ROLES];
    for (enum role role = BATCH; role < N_ROLES; role++) {
        const struct term *from = role == OWN ? term : leader;
        sizes[role] = 1;
        for (size_t i = 0; i < from->rank; i++) {
            size_t label = from->labels[i];
            if (has(term, label) && role_of(c, label, other) == role) {
                order[n++] = axis_of(term, label);
                sizes[role] *= c->sizes[label];
            }
        }
    }
    return rill_reshape(c->s, permuted(c->s, term->tensor, order), (rill_shape){N_ROLES, sizes});
}

/* The labels of a product: the batch, and then each side's own. They may pass MAX_RANK. */
static size_t product_labels(const struct contraction *c, const struct term *a,
                             const struct term *b, uint16_t labels[2 * MAX_RANK])
{
    size_t n = 0;
    for (int pass = 0; pass < 3; pass++) {
        const struct term *from = pass < 2 ? a : b;
        for (size_t i = 0; i < from->rank; i++)
            if (role_of(c, from->labels[i], pass < 2 ? b : a) == (pass ? OWN : BATCH))
                labels[n++] = from->labels[i];
    }
    return n;
}

/* Leaves the product in `a`. */
static void multiply_terms(struct contraction *c, struct term *a, const struct term *b)
{
    rill_scope *s = c->s;
    uint16_t labels[2 * MAX_RANK];
    int64_t dims[2 * MAX_RANK];
    size_t rank = product_labels(c, a, b, labels);
    for (size_t i = 0; i < rank; i++)
        dims[i] = c->sizes[labels[i]];
    rill_tensor *left = as_matrices(c, a, b, a);
    rill_tensor *right = F(matrix_transpose, as_matrices(c, b, a, a));
    bool sums = !is_error(left) && left->dims[SUMMED] != 1;
    a->tensor =
        F(reshape, sums ? F(matmul, left, right) : MUL(left, right), (rill_shape){rank, dims});
    count_uses(c, a, -1);
    count_uses(c, b, -1);
    a->rank = MIN(rank, MAX_RANK);
    memcpy(a->labels, labels, a->rank * sizeof *labels);
    count_uses(c, a, 1);
}

/* The pair with the smallest product, among those that share a label if any do. Returns the number
 * of elements in that product. */
static double choose_pair(const struct contraction *c, size_t *first, size_t *second)
{
    double best = INFINITY;
    bool best_shares = false;
    *first = 0;
    *second = 1;
    for (size_t i = 0; i < c->n; i++) {
        for (size_t j = i + 1; j < c->n; j++) {
            uint16_t labels[2 * MAX_RANK];
            size_t rank = product_labels(c, &c->terms[i], &c->terms[j], labels);
            bool shares = rank < c->terms[i].rank + c->terms[j].rank;
            double count = 1;
            while (rank > 0)
                count *= (double)c->sizes[labels[--rank]];
            if (shares > best_shares || (shares == best_shares && count < best)) {
                best = count;
                best_shares = shares;
                *first = i;
                *second = j;
            }
        }
    }
    return best;
}

/* ---- Tiles, for when the product of any two terms is far larger than them all ---- */

static size_t bytes_of(const struct contraction *c)
{
    return sizeof *c + c->n * sizeof *c->terms;
}

/* To be contracted from the start, with a result that is not rounded. NULL on failure. */
static struct contraction *copy_of(rill_scope *s, const struct contraction *c)
{
    struct contraction *copy = alloc_zeroed(1, bytes_of(c), "a contraction");
    if (!copy)
        return NULL;
    memcpy(copy, c, bytes_of(c));
    memset(copy->uses, 0, sizeof copy->uses);
    copy->s = s;
    copy->dtype = dtype_computed(c->room);
    return copy;
}

/* As many elements as the terms and the result have. */
static double tile_for(const struct contraction *c)
{
    double count = 1;
    for (size_t i = 0; i < c->output.rank; i++)
        count *= (double)c->sizes[c->output.labels[i]];
    for (size_t i = 0; i < c->n; i++)
        count += (double)tensor_count(c->terms[i].tensor);
    return MAX(count, LEAST_TILE);
}

/* The longest of a product's labels that the output has, or else the longest of all. */
static size_t label_to_cut(const struct contraction *c, const struct term *a, const struct term *b)
{
    uint16_t labels[2 * MAX_RANK];
    size_t best = N_LABELS;
    for (size_t i = product_labels(c, a, b, labels); i-- > 0;) {
        size_t label = labels[i];
        int order = best == N_LABELS ? 1 : has(&c->output, label) - has(&c->output, best);
        if (c->sizes[label] > 1 && (order ? order > 0 : c->sizes[label] >= c->sizes[best]))
            best = label;
    }
    return best;
}

/* The memo is the contraction. A term's gradient is another, with the result's in its place. */
static rill_tensor *contraction_gradient(const struct backward *back)
{
    struct contraction *c = copy_of(back->s, back->memo);
    if (!c)
        return scope_fail(back->s);
    for (size_t i = 0; i < c->n; i++)
        c->terms[i].tensor = back->inputs[i];
    struct term result = c->output;
    result.tensor = back->g;
    c->output = c->terms[back->which];
    c->terms[back->which] = result;
    rill_tensor *g = contract(c);
    free(c);
    return g;
}

static rill_tensor *contract_tile(const struct contraction *whole, const struct tiles *t,
                                  size_t label, rill_tensor *room)
{
    struct contraction *c = copy_of(whole->s, whole);
    if (!c)
        return scope_fail(whole->s);
    c->sizes[label] = *t->tile.size.at;
    for (struct term *term = c->terms; term < c->terms + c->n; term++) {
        if (has(term, label)) {
            term->tensor = room_made(c->s, tiles_cut(t, term->tensor, axis_of(term, label)), room);
            room = NULL;
        }
    }
    rill_tensor *y = contract(c);
    free(c);
    return y;
}

/* How many products make one element of the result. */
static double count_products(const struct contraction *c)
{
    double count = 1;
    for (size_t label = 0; label < N_LABELS; label++)
        count *= c->uses[label] && !has(&c->output, label) ? (double)c->sizes[label] : 1;
    return count;
}

/* `count` is the size of the product that has `label`. */
static rill_tensor *contract_in_tiles(const struct contraction *c, size_t label, double count)
{
    rill_scope *s = c->s;
    size_t axis = has(&c->output, label) ? axis_of(&c->output, label) : TILES_SUMMED;
    rill_tensor *y, *inputs[MOST_TERMS];
    for (size_t i = 0; i < c->n; i++)
        inputs[i] = c->terms[i].tensor;
    s->unrecorded++;
    rill_tensor *room =
        axis == TILES_SUMMED ? room_for_sum(s, inputs, c->n, count_products(c)) : NULL;
    struct tiles t;
    for (tiles_begin_along(&t, s, c->sizes[label], count, c->tile); tiles_next(&t);)
        tiles_keep(&t, 0, contract_tile(c, &t, label, room), &axis);
    tiles_end(&t, &y);
    y = room_undone(s, y, room);
    s->unrecorded--;
    return record(s, y, HOLOMORPHIC_RULE(contraction_gradient, INPUTS), inputs, c->n, c,
                  bytes_of(c));
}

/* ---- All the terms ---- */

rill_tensor *contract(struct contraction *c)
{
    rill_scope *s = c->s;
    count_uses(c, &c->output, 1);
    for (struct term *term = c->terms; term < c->terms + c->n; term++) {
        term->tensor = WIDENED(term->tensor, c->room);
        simplify(c, term);
        count_uses(c, term, 1);
    }
    for (size_t i = 0; i < c->n; i++) {
        sum_unshared(c, &c->terms[i]);
        if (is_error(c->terms[i].tensor))
            return c->terms[i].tensor;
    }
    c->tile = c->tile ? c->tile : tile_for(c);
    for (size_t first, second; c->n > 1; c->terms[second] = c->terms[--c->n]) {
        double count = choose_pair(c, &first, &second);
        if (count > 2 * c->tile) {
            size_t label = label_to_cut(c, &c->terms[first], &c->terms[second]);
            return F(astype, contract_in_tiles(c, label, count), c->dtype);
        }
        multiply_terms(c, &c->terms[first], &c->terms[second]);
        if (is_error(c->terms[first].tensor))
            return c->terms[first].tensor;
    }
    size_t order[MAX_RANK];
    for (size_t i = 0; i < c->output.rank; i++)
        order[i] = axis_of(c->terms, c->output.labels[i]);
    return F(astype, permuted(s, c->terms->tensor, order), c->dtype);
}

struct contraction *contraction_new(rill_scope *s, rill_tensor *const xs[], size_t n,
                                    rill_dtype dtype)
{
    struct contraction *c = alloc_zeroed(1, sizeof *c + n * sizeof *c->terms, "a contraction");
    if (!c)
        return NULL;
    c->s = s;
    c->n = n;
    c->dtype = dtype;
    c->room = weak_room(xs, n, dtype);
    for (size_t i = 0; i < n; i++)
        c->terms[i].tensor = xs[i];
    for (size_t label = 0; label < N_LABELS; label++)
        c->sizes[label] = 1;
    return c;
}

/* ---- Gradients of broadcast operands ---- */

/* Each axis is labelled by its distance from the end, as broadcasting pairs them. */
static void label_from_the_end(struct term *term, size_t rank)
{
    term->rank = rank;
    for (size_t i = 0; i < rank; i++)
        term->labels[i] = (uint16_t)(FIRST_NUMBERED + rank - 1 - i);
}

static rill_tensor *contract_like(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *x,
                                  bool are_matrices)
{
    rill_dtype dtype;
    if (is_error(a) || is_error(b))
        return is_error(a) ? a : b;
    struct contraction *c =
        check_promotion(s, TENSORS(a, b), &dtype) ? NULL : contraction_new(s, TENSORS(a, b), dtype);
    if (!c)
        return scope_fail(s);
    for (size_t side = 0; side < 2; side++) {
        struct term *term = &c->terms[side];
        label_from_the_end(term, term->tensor->rank);
        if (are_matrices)
            term->labels[term->rank - 1 - side] = 'k';
        for (size_t i = 0; i < term->rank; i++)
            if (term->tensor->dims[i] != 1)
                c->sizes[term->labels[i]] = term->tensor->dims[i];
    }
    label_from_the_end(&c->output, x->rank);
    for (size_t i = x->rank; i-- > 0;)
        if (x->dims[i] == 1)
            drop_label(&c->output, i);
    rill_tensor *y = F(reshape, contract(c), tensor_shape(x));
    free(c);
    return y;
}

rill_tensor *product_summed_like(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *x)
{
    return contract_like(s, a, b, x, false);
}

rill_tensor *matmul_summed_like(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *x)
{
    return contract_like(s, a, b, x, true);
}

/* ---- tensordot and vecdot ---- */

/* Each axis gets a label of its own, and then b's paired ones take a's. */
static rill_status pair_axes(struct contraction *c, const rill_axes axes[2])
{
    bool paired[2][MAX_RANK];
    size_t counts[2];
    for (size_t side = 0; side < 2; side++) {
        struct term *term = &c->terms[side];
        if (check_axes(c->s, tensor_shape(term->tensor), axes[side], paired[side]))
            return last_error()->status;
        counts[side] = axes_count(axes[side], term->tensor->rank);
        for (; term->rank < term->tensor->rank; term->rank++) {
            uint16_t label = term->labels[term->rank] =
                (uint16_t)(FIRST_NUMBERED + side * MAX_RANK + term->rank);
            c->sizes[label] = term->tensor->dims[term->rank];
            if (!paired[side][term->rank] && c->output.rank < MAX_RANK) /* more are refused below */
                c->output.labels[c->output.rank++] = label;
        }
    }
    struct term *a = &c->terms[0], *b = &c->terms[1];
    if (counts[0] != counts[1])
        return refuse(c->s, "%zu axes cannot be paired with %zu", counts[0], counts[1]);
    if (shape_check_rank(c->s->op, (rill_shape){a->rank + b->rank - 2 * counts[0], c->sizes}))
        return RILL_ERR_LIMIT;
    for (size_t i = 0; i < counts[0]; i++) {
        size_t of_a = axis_at(axes[0], i, a->rank), of_b = axis_at(axes[1], i, b->rank);
        if (a->tensor->dims[of_a] != b->tensor->dims[of_b])
            return refuse(c->s, "axis %zu of shape %s and axis %zu of shape %s differ", of_a,
                          SHAPE_OF(a->tensor), of_b, SHAPE_OF(b->tensor));
        b->labels[of_b] = a->labels[of_a];
    }
    return RILL_OK;
}

rill_tensor *rill_tensordot(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_axes a_axes,
                            rill_axes b_axes)
{
    rill_dtype dtype;
    if (OP_BEGIN(s, tensordot, a, b) || check_promotion(s, TENSORS(a, b), &dtype))
        return op_fail(s);
    struct contraction *c = contraction_new(s, TENSORS(a, b), dtype);
    rill_tensor *y =
        !c || pair_axes(c, (rill_axes[]){a_axes, b_axes}) ? scope_fail(s) : contract(c);
    free(c);
    return op_end(s, y);
}
