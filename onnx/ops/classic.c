/* Counting n-grams, and decision trees. Both are lookups, which are done on the host. */
#include "onnx/ops/shared.h"

#include <stdlib.h>

static rill_tensor *binarize(struct onnx_call *c)
{
    return AS(F(greater, onnx_inexact(c->s, X), N(REAL("threshold"))), DTYPE(X));
}

static rill_tensor *extract_features(struct onnx_call *c)
{
    return F(take, RANK(X) == 1 ? F(expand_dims, X, 0) : X, VIEW(IN(1), COUNT(IN(1))), -1);
}

/* ---- N-grams ---- */

struct gram {
    const int64_t *tokens;
    int64_t length, stride, column;
};

static int by_tokens(const void *a, const void *b)
{
    const struct gram *x = a, *y = b;
    int order = ORDER_OF(x->length, y->length);
    for (int64_t i = 0; !order && i < x->length; i++)
        order = ORDER_OF(x->tokens[i * x->stride], y->tokens[i * y->stride]);
    return order;
}

/* The pool has all those of one token, and then all those of two, and so on. Gives their number. */
static size_t list_grams(struct onnx_call *c, struct gram grams[], int64_t *width)
{
    struct onnx_list pool = LIST("pool_int64s"), starts = LIST("ngram_counts"),
                     columns = LIST("ngram_indexes");
    size_t n = 0;
    for (size_t i = 0; i < starts.n; i++) {
        int64_t length = (int64_t)i + 1,
                end = i + 1 < starts.n ? starts.at[i + 1] : (int64_t)pool.n;
        for (int64_t at = starts.at[i]; at < end; at += length, n++) {
            if (at < 0 || at + length > (int64_t)pool.n || n == columns.n || columns.at[n] < 0)
                return REFUSE("its lists of n-grams do not match each other"), 0;
            grams[n] = (struct gram){pool.at + at, length, 1, columns.at[n]};
            *width = MAX(*width, columns.at[n] + 1);
        }
    }
    qsort(grams, n, sizeof *grams, by_tokens);
    return n;
}

static void count_grams(struct onnx_call *c, const struct gram grams[], size_t n,
                        const int64_t tokens[], int64_t count, float counts[])
{
    for (int64_t length = MAX(INT("min_gram_length"), 1);
         length <= MIN(INT("max_gram_length"), count); length++) {
        int64_t widest = length == 1 ? 1 : MIN(INT("max_skip_count") + 1, count);
        for (int64_t stride = 1; stride <= widest; stride++) {
            for (int64_t i = 0; i + (length - 1) * stride < count; i++) {
                const struct gram *found = bsearch(&(struct gram){tokens + i, length, stride},
                                                   grams, n, sizeof *grams, by_tokens);
                if (found)
                    counts[found->column]++;
            }
        }
    }
}

static rill_tensor *tf_idf(struct onnx_call *c)
{
    enum { TF, IDF };
    const struct onnx_attribute *weights = onnx_attribute(c->node, "weights");
    struct gram *grams = onnx_scratch(c, (int64_t)LIST("ngram_indexes").n, sizeof *grams);
    if (!grams || !HAS_RANK(X, 1, 2))
        return c->error;
    int64_t width = 0, rows = onnx_span(X, 0, RANK(X) - 1), count = DIM(X, -1);
    size_t n = list_grams(c, grams, &width);
    const int64_t *tokens = onnx_read_as(c, X, RILL_INT64);
    float *counts = onnx_scratch(c, onnx_times(rows, width), sizeof *counts);
    for (int64_t row = 0; counts && count && row < rows; row++)
        count_grams(c, grams, n, tokens + row * count, count, counts + row * width);
    rill_tensor *y =
        onnx_from(c, RILL_FLOAT32, RANK(X) == 2 ? RILL_SHAPE(rows, width) : RILL_SHAPE(width),
                  RILL_FLOAT32, counts);
    y = INT("mode") == IDF ? F(minimum, y, N(1)) : y;
    if (INT("mode") == TF || !weights || !weights->count)
        return y;
    return MUL(y, onnx_from(c, RILL_FLOAT32, RILL_SHAPE((int64_t)weights->count), RILL_FLOAT32,
                            weights->reals));
}

/* ---- Trees ---- */

enum comparison { AT_MOST, BELOW, AT_LEAST, ABOVE, EQUAL, UNEQUAL, MEMBER };
enum aggregate { AVERAGE, SUM, MINIMUM, MAXIMUM };

struct fork {
    enum comparison comparison;
    const double *split; /* or a set, which ends with a NaN */
    int64_t feature, next[2];
    bool is_leaf[2], takes_missing;
};

struct forest {
    struct fork *forks;
    struct onnx_list roots, targets;
    const double *weights;
    int64_t n_forks, n_targets;
};

/* With a NaN after them. */
static const double *numbers(struct onnx_call *c, const char *name, size_t *n)
{
    const struct onnx_attribute *it = onnx_attribute(c->node, name);
    double *values = it ? onnx_read_as(c, it->tensor->tensor, RILL_FLOAT64) : NULL;
    *n = values ? (size_t)COUNT(it->tensor->tensor) : 0;
    if (values)
        values[*n] = NAN;
    return values;
}

static bool read_forest(struct onnx_call *c, struct forest *f)
{
    struct onnx_list features = LIST("nodes_featureids"),
                     missing = LIST("nodes_missing_value_tracks_true");
    struct onnx_list next[] = {LIST("nodes_falsenodeids"), LIST("nodes_truenodeids")};
    struct onnx_list leaves[] = {LIST("nodes_falseleafs"), LIST("nodes_trueleafs")};
    size_t n, n_splits, n_members, n_leaves, member = 0;
    const double *modes = numbers(c, "nodes_modes", &n),
                 *splits = numbers(c, "nodes_splits", &n_splits);
    const double *members = numbers(c, "membership_values", &n_members);
    *f = (struct forest){
        onnx_scratch(c, (int64_t)n, sizeof *f->forks), LIST("tree_roots"), LIST("leaf_targetids"),
        numbers(c, "leaf_weights", &n_leaves),         (int64_t)n,         INT("n_targets")};
    bool fits = !c->error && n_splits == n && features.n == n && (!missing.n || missing.n == n) &&
                f->targets.n == n_leaves;
    for (size_t i = 0; fits && i < n; i++) {
        struct fork *it = &f->forks[i];
        fits = modes[i] >= 0 && modes[i] <= MEMBER && (modes[i] < MEMBER || member < n_members) &&
               features.at[i] >= 0 && features.at[i] < DIM(X, 1);
        *it = (struct fork){fits ? (enum comparison)modes[i] : AT_MOST, &splits[i], features.at[i],
                            .takes_missing = missing.n && missing.at[i]};
        it->split = it->comparison == MEMBER ? members + member : it->split;
        while (it->comparison == MEMBER && !isnan(members[member++]))
            continue;
        for (size_t way = 0; fits && way < 2 && (fits = next[way].n == n && leaves[way].n == n);
             way++)
            fits = (uint64_t)(it->next[way] = next[way].at[i]) <
                   ((it->is_leaf[way] = leaves[way].at[i]) ? n_leaves : n);
    }
    for (size_t i = 0; fits && i < n_leaves; i++)
        fits = f->targets.at[i] >= 0 && f->targets.at[i] < f->n_targets;
    for (size_t i = 0; fits && i < f->roots.n; i++)
        fits = (uint64_t)f->roots.at[i] < n;
    return fits;
}

static bool holds(const struct fork *fork, double x)
{
    const double *split = fork->split;
    while (fork->comparison == MEMBER && !isnan(*split) && *split != x)
        split++;
    const bool results[] = {x <= *split, x<*split, x >= *split, x> * split, x == *split,
                            x != *split, x == *split};
    return isnan(x) ? fork->takes_missing || fork->comparison == UNEQUAL
                    : results[fork->comparison];
}

/* -1 if the tree goes round in a circle. */
static int64_t leaf_of(const struct forest *f, int64_t at, const double features[])
{
    for (int64_t depth = 0; depth < f->n_forks; depth++) {
        const struct fork *fork = &f->forks[at];
        bool way = holds(fork, features[fork->feature]);
        at = fork->next[way];
        if (fork->is_leaf[way])
            return at;
    }
    return -1;
}

static rill_tensor *tree_ensemble(struct onnx_call *c)
{
    struct forest f;
    if (!HAS_RANK(X, 2, 2) || !read_forest(c, &f))
        return REFUSE("its lists of nodes and leaves do not match each other, or its input");
    int64_t rows = DIM(X, 0), how = INT("aggregate_function"), size = onnx_times(rows, f.n_targets);
    const double *features = onnx_read_as(c, X, RILL_FLOAT64);
    double *scores = onnx_scratch(c, size, sizeof *scores);
    bool *has_score = onnx_scratch(c, size, sizeof *has_score);
    for (int64_t row = 0; has_score && f.roots.n && row < rows; row++) {
        for (size_t tree = 0; tree < f.roots.n; tree++) {
            int64_t leaf = leaf_of(&f, f.roots.at[tree], features + row * DIM(X, 1));
            if (leaf < 0)
                return REFUSE("tree %zu has a circle in it", tree);
            int64_t at = row * f.n_targets + f.targets.at[leaf];
            double weight = f.weights[leaf] / (how == AVERAGE ? (double)f.roots.n : 1);
            scores[at] = how < MINIMUM || !has_score[at]
                             ? scores[at] + weight
                             : (how == MINIMUM ? fmin : fmax)(scores[at], weight);
            has_score[at] = true;
        }
    }
    rill_tensor *y = onnx_from(c, DTYPE(X), RILL_SHAPE(rows, f.n_targets), RILL_FLOAT64, scores);
    return INT("post_transform") == 1 ? F(softmax, y, 1)
           : INT("post_transform")    ? F(sigmoid, y)
                                      : y;
}

static const char *lacks_transform(const struct onnx_node *node)
{
    return (uint64_t)onnx_integer_attribute(node, "post_transform") > 2 ||
                   (uint64_t)onnx_integer_attribute(node, "aggregate_function") > MAXIMUM
               ? "that post_transform or aggregate_function"
               : NULL;
}

/* clang-format off */
const struct onnx_op onnx_classic_ops[] = {
    {"TfIdfVectorizer", 9, "T", 1, tf_idf, EAGER,
     RULES(AN_INT("min_gram_length", 1), AN_INT("max_gram_length", 1), AN_INT("max_skip_count", 0),
           A_CHOICE("mode", "TF|IDF|TFIDF"), A_LIST("ngram_counts"), A_LIST("ngram_indexes"),
           {"pool_int64s", ONNX_INTS, RULE_WIDE}, {"weights", ONNX_FLOATS})},
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, "TT", 1, extract_features},
    {"ai.onnx.ml.Binarizer", 1, "T", 1, binarize, ROWWISE, RULES(A_FLOAT("threshold", 0))},
    {"ai.onnx.ml.TreeEnsemble", 5, "T", 1, tree_ensemble, EAGER,
     RULES(AN_INT("aggregate_function", SUM), AN_INT("post_transform", 0), AN_INT("n_targets", 0),
           A_LIST("tree_roots"), A_LIST("nodes_featureids"), A_LIST("nodes_missing_value_tracks_true"),
           A_LIST("nodes_falsenodeids"), A_LIST("nodes_truenodeids"), A_LIST("nodes_falseleafs"),
           A_LIST("nodes_trueleafs"), A_LIST("leaf_targetids"), {"nodes_modes", ONNX_TENSOR},
           {"nodes_splits", ONNX_TENSOR}, {"nodes_hitrates", ONNX_TENSOR},
           {"membership_values", ONNX_TENSOR}, {"leaf_weights", ONNX_TENSOR}),
     lacks_transform},
    {0},
};
/* clang-format on */
