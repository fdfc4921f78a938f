/* An open file: its list of tensors, and loading one of them. */
#include "base/sized.h"
#include "formats/common/format.h"

ASSERT_NO_TAIL_PADDING(rill_file_options, map);

/* ---- For the formats ---- */

rill_status check_limit(size_t most, const char *option, uint64_t amount, const char *what)
{
    return amount <= most ? RILL_OK
                          : rill_fail(RILL_ERR_LIMIT, "%s, %" PRIu64 ", is over the limit %s, %zu",
                                      what, amount, option, most);
}

struct member *file_add(rill_file *file, const char *name)
{
    char *copy = NULL;
    if (array_reserve(&file->members, &file->capacity, file->count + 1, sizeof *file->members,
                      "a list of tensors") ||
        (name && !(copy = alloc_string(name, "a name"))))
        return NULL;
    file->members[file->count] = (struct member){{copy}};
    return &file->members[file->count++];
}

rill_status member_set_shape(const rill_file *file, struct member *member, rill_shape shape)
{
    rill_status status = CHECK_LIMIT(&file->options, max_rank, shape.rank, "the rank");
    if (status || (status = shape_check("the shape is not valid", shape)))
        return status == RILL_ERR_INVALID ? rill_fail(RILL_ERR_FORMAT, "%s", rill_last_error())
                                          : status;
    int64_t *dims = alloc_zeroed(shape.rank + 1, sizeof *dims, "a shape");
    if (!dims)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < shape.rank; i++)
        dims[i] = shape.dims[i];
    member->entry.shape = (rill_shape){shape.rank, dims};
    return RILL_OK;
}

rill_status member_refuse(struct member *member)
{
    member->entry.dtype = 0;
    member->refusal = alloc_string(rill_last_error(), "a message");
    return member->refusal ? RILL_OK : RILL_ERR_MEMORY;
}

/* ---- Opening ---- */

static rill_status take_options(rill_file_options *ours, const rill_file_options *theirs)
{
    rill_status status = theirs ? sized_copy(ours, sizeof *ours, theirs, "rill_file_options") : 0;
    if (!status && ours->dtype && !dtype_is_valid(ours->dtype))
        return rill_fail(RILL_ERR_INVALID, "there is no dtype %d", ours->dtype);
    ours->max_rank = ours->max_rank ? MIN(ours->max_rank, MAX_RANK) : MAX_RANK;
    ours->max_nesting = ours->max_nesting ? MIN(ours->max_nesting, MOST_NESTING) : MOST_NESTING;
    ours->max_members = ours->max_members ? ours->max_members : DEFAULT_MEMBERS;
    return status;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct member *const *)a)->entry.name,
                  (*(struct member *const *)b)->entry.name);
}

static rill_status index_names(rill_file *file)
{
    if (!(file->by_name = alloc_zeroed(file->count + 1, sizeof(void *), "a list of tensors")))
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < file->count; i++)
        file->by_name[i] = &file->members[i];
    qsort(file->by_name, file->count, sizeof(void *), by_name);
    for (size_t i = 1; i < file->count; i++)
        if (!by_name(&file->by_name[i - 1], &file->by_name[i]))
            return rill_fail(RILL_ERR_FORMAT, "two tensors are called \"%.120s\"",
                             file->by_name[i]->entry.name);
    return RILL_OK;
}

static bool has_names(const rill_file *file)
{
    return file->format->has_names || (file->count && file->members->entry.name);
}

static rill_status read_list(rill_file *file, const char *path)
{
    rill_file_options *options = &file->options;
    if (!(file->format = format_to_read(options->format, &file->source, path)))
        return last_error()->status;
    uint64_t expanded = times(file->source.size, DEFAULT_EXPANSION);
    if (!options->max_header)
        options->max_header = MAX(DEFAULT_HEADER, file->format->is_all_header ? expanded : 0);
    if (!options->max_bytes)
        options->max_bytes = MAX(DEFAULT_BYTES, expanded);
    options->max_bytes = MIN(options->max_bytes, PTRDIFF_MAX);
    rill_status status = file->format->open(file);
    return status || !has_names(file) ? status : index_names(file);
}

static rill_status open_source(rill_file *file, const char *path)
{
    const rill_file_options *options = &file->options;
    return source_open(&file->source, path, options->max_bytes ? options->max_bytes : DEFAULT_BYTES,
                       options->map && !options->copy);
}

/* From `path`, or else from the bytes. */
static rill_file *open_file(const char *path, const void *bytes, size_t size,
                            const rill_file_options *options)
{
    const char *label = path ? path : "the file in memory";
    rill_file *file = alloc_zeroed(1, sizeof *file, "a file");
    if (file)
        file->source.descriptor = -1;
    if (file && (file->label = alloc_string(label, "a name")) &&
        !take_options(&file->options, options) &&
        !(path ? open_source(file, path) : source_copy(&file->source, bytes, size)) &&
        !read_list(file, path))
        return file;
    rill_file_close(file);
    fail_in_file(label);
    return NULL;
}

rill_file *rill_file_open(const char *path, const rill_file_options *options)
{
    if (path && *path)
        return open_file(path, NULL, 0, options);
    rill_fail(RILL_ERR_INVALID, "the path of the file to read is %s", path ? "empty" : "NULL");
    return NULL;
}

rill_file *rill_file_open_memory(const void *bytes, size_t size, const rill_file_options *options)
{
    if (bytes || !size)
        return open_file(NULL, bytes, size, options);
    rill_fail(RILL_ERR_INVALID, "%s: the bytes are NULL", __func__);
    return NULL;
}

void rill_file_close(rill_file *file)
{
    if (!file)
        return;
    if (file->state)
        file->format->close(file->state);
    for (size_t i = 0; i < file->count; i++) {
        free((void *)file->members[i].entry.name);
        free((void *)file->members[i].entry.shape.dims);
        free(file->members[i].refusal);
    }
    source_close(&file->source);
    free(file->members);
    free(file->by_name);
    free(file->metadata);
    free(file->label);
    free(file);
}

/* ---- Listing ---- */

size_t rill_file_count(const rill_file *file)
{
    return file ? file->count : 0;
}

const rill_tensor_info *rill_file_entry(const rill_file *file, size_t index)
{
    return index < rill_file_count(file) ? &file->members[index].entry : NULL;
}

const rill_metadata *rill_file_metadata(const rill_file *file, size_t *count)
{
    if (count)
        *count = file ? file->n_metadata : 0;
    return file ? file->metadata : NULL;
}

/* ---- Loading ---- */

static void fail_with_names(const rill_file *file, const char *wanted)
{
    enum { SHOWN = 4 };
    if (wanted)
        rill_fail(RILL_ERR_INVALID, "it has no tensor \"%.120s\"%s", wanted,
                  has_names(file) ? "" : "; its one tensor has no name, so give none");
    else
        rill_fail(RILL_ERR_INVALID, "it has %zu tensors%s", file->count,
                  file->count ? ", so name one" : "");
    for (size_t i = 0; has_names(file) && i < MIN(file->count, SHOWN); i++) {
        const struct member *member = &file->members[i];
        rill_fail(RILL_ERR_INVALID, "%s%s \"%.60s\"", rill_last_error(), i ? "," : "; there is",
                  member->entry.name);
        if (member->refusal)
            rill_fail(RILL_ERR_INVALID, "%s (%.60s)", rill_last_error(), member->refusal);
    }
    if (file->count > SHOWN)
        rill_fail(RILL_ERR_INVALID, "%s and %zu more", rill_last_error(), file->count - SHOWN);
}

const struct member *file_find(const rill_file *file, const char *name)
{
    const struct member *key = &(struct member){{name}};
    struct member **found = name && file->by_name
                                ? bsearch(&key, file->by_name, file->count, sizeof(void *), by_name)
                                : NULL;
    if (found || (!name && file->count == 1))
        return found ? *found : file->members;
    fail_with_names(file, name);
    return NULL;
}

static rill_status check_loadable(const rill_file *file, const struct member *member)
{
    if (member->refusal)
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s", member->refusal);
    uint64_t bytes =
        times((uint64_t)shape_count(member->entry.shape), rill_dtype_size(member->entry.dtype));
    return CHECK_LIMIT(&file->options, max_bytes, MAX(bytes, member->bytes), "its size in bytes");
}

static rill_tensor *last_failure(rill_scope *s)
{
    return rill_error(s, last_error()->status, "%s", rill_last_error());
}

rill_tensor *rill_file_load(rill_scope *s, rill_file *file, const char *name)
{
    if (!file) {
        rill_status status = fail_null("%s: the file is NULL", __func__);
        return rill_error(s, status, "%s", rill_last_error());
    }
    const struct member *member = file_find(file, name);
    rill_scope *inner = member && !check_loadable(file, member) ? rill_scope_inner(s) : NULL;
    rill_tensor *t = inner ? file->format->load(inner, file, member) : NULL;
    if (t && !rill_status_of(t))
        return rill_scope_exit(inner, t);
    fail_in_tensor(member ? member->entry.name : NULL);
    fail_in_file(file->label);
    return inner ? rill_scope_exit(inner, last_failure(inner)) : last_failure(s);
}

rill_tensor *rill_load(rill_scope *s, const char *path, const char *name)
{
    rill_file *file = rill_file_open(path, NULL);
    rill_tensor *t = file ? rill_file_load(s, file, name) : last_failure(s);
    rill_file_close(file);
    return t;
}
