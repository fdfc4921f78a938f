#include "bert.h"

#include "json_file.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where the weights are. Each of a layer's is followed by its bias, as the first norm's gain is. */
enum { WORDS, POSITIONS, FIRST_NORM, FIRST_LAYER = FIRST_NORM + 2 };
enum { QKV = 0, MIX = 2, MIX_NORM = 4, WIDEN = 6, NARROW = 8, NARROW_NORM = 10, PER_LAYER = 12 };

/* ---- config.json ---- */

static bool says(const json_t *config, const char *key, const char *value, bool by_default)
{
    const char *text = json_string_value(json_object_get(config, key));
    return text ? !strcmp(text, value) : by_default;
}

static void read_config(struct bert *bert, const char *path)
{
    const struct {
        const char *key;
        int64_t *value, least;
    } sizes[] = {
        {"vocab_size", &bert->vocabulary, 3},     {"max_position_embeddings", &bert->positions, 2},
        {"hidden_size", &bert->width, 1},         {"intermediate_size", &bert->inner_width, 1},
        {"num_attention_heads", &bert->heads, 1}, {"num_hidden_layers", &bert->layers, 0}};
    json_t *config = json_file_read(path, 0);
    if (!says(config, "model_type", "bert", true) ||
        !says(config, "position_embedding_type", "absolute", true) ||
        json_is_true(json_object_get(config, "is_decoder")))
        errx(1, "%s: the model is not a BERT encoder with absolute positions", path);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const json_t *size = json_object_get(config, sizes[i].key);
        *sizes[i].value = json_integer_value(size);
        if (!json_is_integer(size) || *sizes[i].value < sizes[i].least || *sizes[i].value > 1 << 24)
            errx(1, "%s: \"%s\" is missing, or is no likely size", path, sizes[i].key);
    }
    if (bert->width % bert->heads)
        errx(1, "%s: hidden_size is no multiple of num_attention_heads", path);
    const json_t *epsilon = json_object_get(config, "layer_norm_eps");
    bert->epsilon = json_is_number(epsilon) ? json_number_value(epsilon) : 1e-12;
    bert->activation = says(config, "hidden_act", "gelu", true) ? rill_gelu : rill_relu;
    if (bert->activation != rill_gelu && !says(config, "hidden_act", "relu", false))
        errx(1, "%s: hidden_act must be gelu or relu", path);
    json_decref(config);
}

/* ---- model.safetensors ---- */

struct source {
    rill_scope *s;
    rill_file *file;
    const char *path, *config_path;
    char part[48]; /* which starts the next names */
};

/* A model with a head puts "bert." first, and older ones have other names for a norm's weights. */
static rill_tensor *find(const struct source *from, const char *name, const char *kind)
{
    const char *old = strcmp(kind, "weight") ? "beta" : "gamma";
    for (int i = 0; i < 4; i++) {
        char whole[128];
        snprintf(whole, sizeof whole, "%s%s.%s.%s", i % 2 ? "bert." : "", from->part, name,
                 i / 2 ? old : kind);
        rill_tensor *t = rill_file_load(from->s, from->file, whole);
        if (rill_status_of(t) != RILL_ERR_INVALID)
            return t;
    }
    return NULL;
}

static rill_tensor *load(const struct source *from, const char *name, const char *kind,
                         rill_shape shape)
{
    rill_tensor *t = find(from, name, kind);
    if (!t)
        errx(1, "%s has no %s.%s.%s, which %s calls for", from->path, from->part, name, kind,
             from->config_path);
    if (rill_status_of(t))
        errx(1, "%s", rill_last_error());
    if (!rill_shape_equal(rill_shape_of(t), shape) ||
        !rill_isdtype(rill_dtype_of(t), RILL_KIND_FLOAT))
        errx(1, "%s: %s.%s.%s is %s %s, and %s calls for floats %s", from->path, from->part, name,
             kind, rill_dtype_name(rill_dtype_of(t)),
             rill_shape_text(rill_shape_of(t), RILL_SHAPE_SPACED), from->config_path,
             rill_shape_text(shape, RILL_SHAPE_SPACED));
    return rill_astype(from->s, t, RILL_FLOAT32);
}

/* With no inputs, it is a norm. */
static void load_pair(const struct source *from, const char *name, int64_t outputs, int64_t inputs,
                      rill_tensor *pair[2])
{
    pair[0] =
        load(from, name, "weight", inputs ? RILL_SHAPE(outputs, inputs) : RILL_SHAPE(outputs));
    pair[1] = load(from, name, "bias", RILL_SHAPE(outputs));
}

static void load_embeddings(const struct source *from, struct bert *bert)
{
    int64_t width = bert->width;
    rill_tensor **w = bert->weights, *types = find(from, "token_type_embeddings", "weight");
    w[WORDS] = load(from, "word_embeddings", "weight", RILL_SHAPE(bert->vocabulary, width));
    types = load(from, "token_type_embeddings", "weight",
                 RILL_SHAPE(types ? rill_dim(types, 0) : 1, width));
    w[POSITIONS] = rill_add(
        from->s, load(from, "position_embeddings", "weight", RILL_SHAPE(bert->positions, width)),
        rill_select(from->s, types, 0, 0)); /* every token is of the first type */
    load_pair(from, "LayerNorm", width, 0, w + FIRST_NORM);
}

/* Queries, keys and values come from one product. */
static void load_layer(const struct source *from, const struct bert *bert, rill_tensor *w[])
{
    int64_t width = bert->width;
    rill_tensor *q[2], *k[2], *v[2];
    load_pair(from, "attention.self.query", width, width, q);
    load_pair(from, "attention.self.key", width, width, k);
    load_pair(from, "attention.self.value", width, width, v);
    for (size_t i = 0; i < 2; i++)
        w[QKV + i] = rill_concat(from->s, (rill_tensor *[]){q[i], k[i], v[i]}, 3, 0);
    load_pair(from, "attention.output.dense", width, width, w + MIX);
    load_pair(from, "attention.output.LayerNorm", width, 0, w + MIX_NORM);
    load_pair(from, "intermediate.dense", bert->inner_width, width, w + WIDEN);
    load_pair(from, "output.dense", width, bert->inner_width, w + NARROW);
    load_pair(from, "output.LayerNorm", width, 0, w + NARROW_NORM);
}

void bert_read(struct bert *bert, rill_scope *s, const char *config_path, const char *weights_path)
{
    read_config(bert, config_path);
    struct source from = {s, rill_file_open(weights_path, NULL), weights_path, config_path,
                          "embeddings"};
    if (!from.file)
        errx(1, "%s", rill_last_error());
    bert->n_weights = FIRST_LAYER + PER_LAYER * (size_t)bert->layers;
    if (!(bert->weights = calloc(bert->n_weights, sizeof(void *))))
        err(1, "%s", weights_path);
    load_embeddings(&from, bert);
    for (int64_t i = 0; i <= bert->layers; i++) {
        snprintf(from.part, sizeof from.part, "encoder.layer.%lld", (long long)i);
        if (i < bert->layers)
            load_layer(&from, bert, bert->weights + FIRST_LAYER + PER_LAYER * i);
        else if (find(&from, "output.dense", "weight"))
            errx(1, "%s has more layers than %s says", weights_path, config_path);
    }
    rill_file_close(from.file);
}

/* ---- The encoder. Between layers, x is [lines * tokens, width]. ---- */

static rill_tensor *linear(rill_scope *s, rill_tensor *x, rill_tensor *const w[2])
{
    return rill_add(s, rill_matmul(s, x, rill_matrix_transpose(s, w[0])), w[1]);
}

static rill_tensor *add_and_norm(const struct bert *bert, rill_scope *s, rill_tensor *x,
                                 rill_tensor *y, rill_tensor *const w[2])
{
    return rill_layer_norm(s, rill_add(s, x, y), w[0], w[1], bert->epsilon);
}

static rill_tensor *attend(const struct bert *bert, rill_scope *s, rill_tensor *qkv,
                           rill_tensor *mask)
{
    int64_t lines = rill_dim(mask, 0), tokens = rill_dim(mask, 1);
    rill_tensor *all = rill_reshape(s, qkv, RILL_SHAPE(lines, tokens, 3, bert->heads, -1)),
                *part[3];
    rill_unstack(s, rill_permute_dims(s, all, RILL_AXES(2, 0, 3, 1, 4)), 0, part, 3);
    rill_tensor *y =
        rill_attention(s, part[0], part[1], part[2],
                       rill_reshape(s, mask, RILL_SHAPE(lines, 1, 1, tokens)), false, 0);
    return rill_reshape(s, rill_permute_dims(s, y, RILL_AXES(0, 2, 1, 3)),
                        RILL_SHAPE(-1, bert->width));
}

static rill_tensor *layer(const struct bert *bert, rill_scope *outer, rill_tensor *x,
                          rill_tensor *mask, int64_t index)
{
    rill_scope *s = rill_scope_inner(outer);
    char name[32];
    snprintf(name, sizeof name, "layer %lld", (long long)index);
    rill_scope_set_layer(s, name);
    rill_tensor *const *w = bert->weights + FIRST_LAYER + PER_LAYER * index;
    rill_tensor *mixed = linear(s, attend(bert, s, linear(s, x, w + QKV), mask), w + MIX);
    x = add_and_norm(bert, s, mixed, x, w + MIX_NORM);
    rill_tensor *wide = bert->activation(s, linear(s, x, w + WIDEN));
    return rill_scope_exit(s,
                           add_and_norm(bert, s, linear(s, wide, w + NARROW), x, w + NARROW_NORM));
}

/* From [lines, tokens, width]. A mean's divisor would not change its direction. */
static rill_tensor *pool(const struct bert *bert, rill_scope *s, rill_tensor *x, rill_tensor *mask)
{
    if (bert->pooling == POOL_FIRST)
        return rill_select(s, x, 1, 0);
    bool is_max = bert->pooling == POOL_MAX;
    x = rill_where(s, rill_expand_dims(s, mask, 2), x, rill_scalar(s, is_max ? -INFINITY : 0));
    return (is_max ? rill_max : rill_sum)(s, x, RILL_AXES(1), false);
}

rill_status bert_embed(rill_scope *s, rill_tensor *const in[], rill_tensor *out[], void *model)
{
    const struct bert *bert = model;
    rill_tensor *const *w = bert->weights, *ids = in[0], *mask = in[1];
    int64_t lines = rill_dim(ids, 0), tokens = rill_dim(ids, 1);
    rill_shape whole = RILL_SHAPE(lines, tokens, bert->width);
    rill_scope_set_layer(s, "embeddings");
    rill_tensor *x = rill_take(s, w[WORDS], rill_reshape(s, ids, RILL_SHAPE(-1)), 0);
    x = add_and_norm(bert, s, rill_reshape(s, x, whole), rill_narrow(s, w[POSITIONS], 0, 0, tokens),
                     w + FIRST_NORM);
    x = rill_reshape(s, x, RILL_SHAPE(-1, bert->width));
    for (int64_t i = 0; i < bert->layers; i++)
        x = layer(bert, s, x, mask, i);
    rill_scope_set_layer(s, "pooling");
    x = pool(bert, s, rill_reshape(s, x, whole), mask);
    rill_tensor *norm = rill_sqrt(s, rill_sum(s, rill_square(s, x), RILL_AXES(1), true));
    out[0] = rill_divide(s, x, rill_maximum(s, norm, rill_scalar(s, 1e-12)));
    return rill_scope_set_layer(s, NULL);
}
