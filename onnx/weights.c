/* Each tensor is read from its file straight into its own memory, and is perhaps packed at once.
 * Nothing is mapped, since a file that changed would then crash the program. */
#include "base/dtype.h"
#include "onnx/ops/shared.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

struct loading {
    struct onnx_model *model;
    struct wire *w;
    const char *path;
    rill_runtime *rt;           /* NULL if they are only checked */
    struct onnx_weight **batch; /* those that are being loaded, which are in one file */
    struct source external;     /* the file that is open */
    const char **files;
    uint64_t file_bytes;
};

/* ---- External data ---- */

/* With its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static bool goes_up(const char *location)
{
    for (const char *part = location; *part; part += strcspn(part, "/"), part += *part == '/')
        if (strcspn(part, "/") == 2 && !strncmp(part, "..", 2))
            return true;
    return false;
}

static bool is_within(const char *real_file, const char *path, int length)
{
    char folder[PATH_MAX], real[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", length, path);
    size_t n = realpath(folder, real) ? strlen(real) : 0;
    return n == 1 || (n && !strncmp(real_file, real, n) && real_file[n] == '/');
}

/* A model must not get at other files through a link. But in a cache such as Hugging Face's, the
 * model and its data are both links, into one other folder. */
static rill_status check_place(const struct loading *it, const char *file, int folder)
{
    char real[PATH_MAX], model[PATH_MAX];
    struct stat facts;
    if (!realpath(file, real) || stat(real, &facts))
        return fail_io("open");
    if (!S_ISREG(facts.st_mode))
        return rill_fail(RILL_ERR_FORMAT, "it is not a plain file");
    if (is_within(real, file, folder) ||
        (it->path && realpath(it->path, model) && is_within(real, model, folder_length(model))))
        return RILL_OK;
    return rill_fail(RILL_ERR_FORMAT, "it is a link that leads out of the model's folder");
}

static rill_status open_external(struct loading *it, const char *location)
{
    const char *folder = it->model->options.data_folder;
    if (!*location || *location == '/' || goes_up(location))
        return rill_fail(RILL_ERR_FORMAT, "its name must be relative, and have no \"..\"");
    if (!folder && !it->path)
        return rill_fail(RILL_ERR_INVALID, "a model in memory needs the option data_folder");
    char *file =
        folder ? onnx_format(it->model, "%s/%s", *folder ? folder : ".", location)
               : onnx_format(it->model, "%.*s%s", folder_length(it->path), it->path, location);
    if (!file || source_check_unchanged(&it->external) ||
        check_place(it, file, (int)(strlen(file) - strlen(location))))
        return last_error()->status;
    it->files[it->model->info.n_files++] = file;
    source_close(&it->external);
    rill_status status = source_open(&it->external, file, 0, false);
    it->file_bytes += it->external.size;
    return status;
}

static rill_status find_external(struct loading *it, const struct onnx_weight *weight, bool is_new)
{
    rill_status status = is_new ? open_external(it, weight->location) : RILL_OK;
    if (!status && weight->stored.raw.end > it->external.size)
        status = rill_fail(RILL_ERR_FORMAT,
                           "it is truncated: it has %" PRIu64 " bytes, and %" PRIu64 " are needed",
                           it->external.size, weight->stored.raw.end);
    return status ? rill_fail(status, "external data \"%.200s\": %s", weight->location,
                              rill_last_error())
                  : RILL_OK;
}

/* ---- Packing, so that a plan needs no second copy ---- */

static enum onnx_role role_of(const struct onnx_node *node, size_t input)
{
    if (input != 1 || !node->inputs.at[0] || node->inputs.at[0]->weight)
        return ONNX_MIXED;
    if (!strcmp(node->type, "Conv") || !strcmp(node->type, MS "FusedConv"))
        return onnx_integer_attribute(node, "group") == 1 ? ONNX_FILTERS : ONNX_MIXED;
    if (!strcmp(node->type, "Gemm") || !strcmp(node->type, MS "FusedGemm"))
        return onnx_integer_attribute(node, "transB") ? ONNX_TRANSPOSED : ONNX_MATRIX;
    return strcmp(node->type, "MatMul") ? ONNX_MIXED : ONNX_MATRIX;
}

static void find_roles(const struct onnx_model *model)
{
    for (const struct onnx_graph *graph = model->graphs; graph; graph = graph->next) {
        for (size_t n = 0; n < graph->n_nodes; n++) {
            const struct onnx_node *node = graph->nodes[n];
            for (size_t i = 0; i < node->inputs.n; i++) {
                struct onnx_weight *weight = node->inputs.at[i] ? node->inputs.at[i]->weight : NULL;
                enum onnx_role role = weight ? role_of(node, i) : ONNX_UNUSED;
                if (weight)
                    weight->role = weight->role && weight->role != role ? ONNX_MIXED : role;
            }
        }
    }
}

static rill_tensor *packed(rill_scope *s, rill_tensor *t, enum onnx_role role)
{
    size_t rank = rill_shape_of(t).rank;
    if (role == ONNX_MATRIX && rank == 2)
        return rill_pack_weights(s, t);
    if (role == ONNX_TRANSPOSED && rank == 2)
        return rill_matrix_transpose(s, rill_pack_weights(s, rill_matrix_transpose(s, t)));
    if (role != ONNX_FILTERS || rank < 3 || rill_dtype_of(t) != RILL_FLOAT32)
        return t;
    t = rill_pack_weights(s, rill_moveaxis(s, t, RILL_AXES(0, 1), RILL_AXES(-1, -2)));
    return rill_moveaxis(s, t, RILL_AXES(-1, -2), RILL_AXES(0, 1));
}

/* ---- Tensors ---- */

/* Its bytes in the file are its elements, so that any thread can read them. */
static bool is_plain(const struct onnx_weight *weight)
{
    const struct onnx_tensor *t = &weight->stored;
    return t->is_raw && t->dtype != RILL_STRING && t->stored == t->count * dtypes[t->dtype].size;
}

struct reading {
    const struct loading *it;
    const struct onnx_tensor *t;
    char *values;
};

static const struct source *source_of(const struct loading *it, const struct onnx_tensor *t)
{
    return t->is_external ? &it->external : it->w->source;
}

static rill_status read_piece(size_t begin, size_t end, void *reading)
{
    const struct reading *r = reading;
    return source_read(source_of(r->it, r->t), r->t->raw.at + begin, r->values + begin,
                       end - begin);
}

static rill_status read_plain(void *values, size_t bytes, void *reading)
{
    enum { PIECE = 4 * MIB };
    struct reading *r = reading;
    r->values = values;
    return bytes > PIECE
               ? rill_parallel_for_named(r->it->rt, "read a weight", bytes, PIECE, read_piece, r)
           : bytes ? read_piece(0, bytes, r)
                   : RILL_OK;
}

static rill_status load(const struct loading *it, rill_scope *s, struct onnx_weight *weight)
{
    const struct onnx_tensor *t = &weight->stored;
    struct region region = {0};
    const rill_string *strings;
    rill_tensor *tensor = NULL;
    if (is_plain(weight))
        tensor =
            rill_from_callback(s, t->dtype, weight->shape, read_plain, &(struct reading){it, t});
    else if (t->dtype != RILL_STRING)
        tensor = rill_from_callback(s, t->dtype, weight->shape, onnx_tensor_fill,
                                    &(struct onnx_filling){it->w, t, source_of(it, t)});
    else if ((strings = onnx_tensor_strings(it->w, t, &region)))
        tensor = rill_from(s, t->dtype, weight->shape, strings, t->stored);
    region_free(&region);
    if (!tensor)
        return last_error()->status;
    weight->tensor = rill_retain(packed(s, tensor, weight->role));
    rill_scope_clear(s);
    return rill_status_of(weight->tensor);
}

static rill_status fail_in(const struct onnx_weight *weight)
{
    return rill_fail(last_error()->status, "tensor \"%.120s\": %s", weight->name,
                     rill_last_error());
}

static rill_status load_some(const struct loading *it, size_t begin, size_t end, bool plain)
{
    rill_scope *s = rill_scope_new(it->rt);
    rill_status status = s ? rill_scope_set_device(s, it->model->cpu) : last_error()->status;
    for (size_t i = begin; !status && i < end; i++)
        if (is_plain(it->batch[i]) == plain && load(it, s, it->batch[i]))
            status = fail_in(it->batch[i]);
    struct failure *failure = status ? failure_from_last_error() : NULL;
    rill_scope_free(s);
    status = failure_report(failure);
    failure_release(failure);
    return status;
}

static rill_status load_plain(size_t begin, size_t end, void *loading)
{
    return load_some(loading, begin, end, true);
}

/* Most of the time goes on new pages, which several workers get through faster than one. */
static rill_status load_batch(struct loading *it, size_t n)
{
    rill_status status = load_some(it, 0, n, false);
    return status ? status : rill_parallel_for_named(it->rt, "load weights", n, 0, load_plain, it);
}

/* Tensors may share their bytes, so a small file could otherwise ask for any amount of memory. */
static rill_status count(struct loading *it, const struct onnx_weight *weight)
{
    enum { GROWTH = 32 };
    rill_onnx_info *info = &it->model->info;
    info->weights += weight->stored.count;
    info->weight_bytes += weight->stored.stored;
    return info->weight_bytes <= GROWTH * it->file_bytes + 64 * MIB
               ? RILL_OK
               : rill_fail(RILL_ERR_LIMIT, "the weights take over %d times the size of their files",
                           GROWTH);
}

/* Each file is then opened once, and read from its start to its end. */
static int by_place(const void *a, const void *b)
{
    const struct onnx_weight *x = *(struct onnx_weight *const *)a;
    const struct onnx_weight *y = *(struct onnx_weight *const *)b;
    int order = x->location && y->location ? strcmp(x->location, y->location)
                                           : ORDER_OF(!y->location, !x->location);
    return order         ? order
           : x->location ? ORDER_OF(x->stored.raw.at, y->stored.raw.at)
                         : ORDER_OF(x->stored.message.at, y->stored.message.at);
}

static rill_status visit_all(struct loading *it)
{
    struct onnx_model *model = it->model;
    size_t n = 0;
    for (const struct onnx_weight *weight = model->weights; weight; weight = weight->next)
        n++;
    struct onnx_weight **all = onnx_take(model, n, sizeof(void *)), **end = all;
    if (!all || !(model->info.files = it->files = onnx_take(model, n, sizeof(void *))))
        return last_error()->status;
    for (struct onnx_weight *weight = model->weights; weight; weight = weight->next)
        *end++ = weight;
    qsort(all, n, sizeof(void *), by_place);
    model->info.weights = model->info.weight_bytes = model->info.n_files = 0;
    for (it->batch = all; all < end;) {
        const struct onnx_weight *weight = *all++;
        const char *location = weight->location, *next = all < end ? (*all)->location : NULL;
        if ((location && find_external(it, weight, weight == *it->batch)) || count(it, weight))
            return fail_in(weight);
        if (all < end && (location && next ? !strcmp(location, next) : location == next))
            continue;
        if (it->rt && load_batch(it, (size_t)(all - it->batch)))
            return last_error()->status;
        it->batch = all;
    }
    return source_check_unchanged(&it->external);
}

rill_status onnx_load_weights(struct onnx_model *model, struct wire *w, const char *path,
                              rill_runtime *rt)
{
    struct loading it = {model, w, path, rt, .external = {-1}, .file_bytes = w->source->size};
    rill_scope *s = rt && (model->cpu = rill_device_find(rt, "cpu")) ? rill_scope_new(rt) : NULL;
    if (s && rill_scope_device(s) == model->cpu) /* where it will probably run */
        find_roles(model);
    rill_status status = rt && !s ? last_error()->status : RILL_OK;
    rill_scope_free(s);
    status = status ? status : visit_all(&it);
    source_close(&it.external);
    return status ? status : source_check_unchanged(w->source);
}
