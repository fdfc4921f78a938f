/* safetensors: the length of a JSON header, the header, and the data that its offsets cover. */
#include "formats/common/json_tree.h"

#define METADATA "__metadata__"

static const struct spelling {
    const char *name;
    rill_dtype dtype;
    unsigned bits; /* if Rill has no such dtype */
} spellings[] = {
    {"BOOL", RILL_BOOL},
    {"I8", RILL_INT8},
    {"I16", RILL_INT16},
    {"I32", RILL_INT32},
    {"I64", RILL_INT64},
    {"U8", RILL_UINT8},
    {"U16", RILL_UINT16},
    {"U32", RILL_UINT32},
    {"U64", RILL_UINT64},
    {"F16", RILL_FLOAT16},
    {"BF16", RILL_BFLOAT16},
    {"F32", RILL_FLOAT32},
    {"F64", RILL_FLOAT64},
    {"C64", RILL_COMPLEX64},
    {"F8_E5M2", RILL_FLOAT8_E5M2},
    {"F8_E4M3", RILL_FLOAT8_E4M3FN},
    {"F8_E5M2FNUZ", RILL_FLOAT8_E5M2FNUZ},
    {"F8_E4M3FNUZ", RILL_FLOAT8_E4M3FNUZ},
    {"F8_E8M0", 0, 8},
    {"F6_E2M3", 0, 6},
    {"F6_E3M2", 0, 6},
    {"F4", 0, 4},
};

/* By name, or else by dtype. */
static const struct spelling *spelling_of(const char *name, rill_dtype dtype)
{
    for (const struct spelling *it = spellings; it < spellings + COUNT_OF(spellings); it++)
        if (name ? !strcmp(name, it->name) : dtype == it->dtype)
            return it;
    return NULL;
}

static bool holds(rill_dtype dtype)
{
    return spelling_of(NULL, dtype);
}

/* ---- Reading ---- */

static rill_status read_entry(const rill_file *file, struct member *member, json_t *entry)
{
    const char *name;
    json_int_t start, end;
    json_error_t error;
    if (json_unpack_ex(entry, &error, 0, "{s:s, s:[II!]}", "dtype", &name, "data_offsets", &start,
                       &end))
        return rill_fail(RILL_ERR_FORMAT, "it needs a dtype and two data_offsets: %s", error.text);
    const struct spelling *spelling = spelling_of(name, 0);
    if (!spelling)
        return rill_fail(RILL_ERR_FORMAT, "its dtype, \"%.40s\", is unknown", name);
    rill_status status = parse_shape(file, member, json_object_get(entry, "shape"));
    if (status)
        return status;
    uint64_t count = (uint64_t)shape_count(member->entry.shape);
    member->entry.dtype = spelling->dtype;
    member->offset = (uint64_t)start;
    member->bytes = spelling->dtype ? count * dtypes[spelling->dtype].size
                                    : CEIL_DIV(count * spelling->bits, 8);
    if (start < 0 || end < start || (uint64_t)(end - start) != member->bytes)
        return rill_fail(RILL_ERR_FORMAT,
                         "%s of shape %s takes %" PRIu64
                         " bytes, and its data_offsets are %lld and %lld",
                         name, SHAPE_TEXT(member->entry.shape), member->bytes, start, end);
    if (spelling->dtype)
        return RILL_OK;
    rill_fail(RILL_ERR_UNSUPPORTED, "Rill cannot hold its dtype: %s", name);
    return member_refuse(member);
}

/* It points into the JSON, which the file keeps. */
static rill_status read_metadata(rill_file *file, json_t *object)
{
    if (!object || json_is_null(object))
        return RILL_OK;
    if (!json_is_object(object))
        return rill_fail(RILL_ERR_FORMAT, "the metadata is not an object");
    file->state = json_incref(object);
    if (!(file->metadata =
              alloc_zeroed(json_object_size(object), sizeof *file->metadata, "metadata")))
        return RILL_ERR_MEMORY;
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (!json_is_string(value))
            return rill_fail(RILL_ERR_FORMAT, "the metadata's \"%.120s\" is not a string", key);
        file->metadata[file->n_metadata++] = (rill_metadata){key, json_string_value(value)};
    }
    return RILL_OK;
}

static rill_status read_entries(rill_file *file, json_t *header)
{
    json_t *metadata = json_object_get(header, METADATA), *entry;
    rill_status status =
        CHECK_LIMIT(&file->options, max_members, json_object_size(header) - (metadata != NULL),
                    "the number of tensors");
    if (status)
        return status;
    const char *name;
    json_object_foreach (header, name, entry) {
        if (!strcmp(name, METADATA))
            continue;
        struct member *member = file_add(file, name);
        if (!member || read_entry(file, member, entry))
            return fail_in_tensor(name);
    }
    return read_metadata(file, metadata);
}

static int by_offset(const void *a, const void *b)
{
    const struct member *x = *(struct member *const *)a, *y = *(struct member *const *)b;
    return x->offset != y->offset ? ORDER_OF(x->offset, y->offset) : ORDER_OF(x->bytes, y->bytes);
}

/* Offsets count from the data, and from here on from the file's start. */
static rill_status check_cover(struct member *in_order[], size_t count, struct stream data)
{
    uint64_t start = data.at;
    for (size_t i = 0; i < count; i++) {
        struct member *member = in_order[i];
        if (member->offset != data.at - start)
            rill_fail(RILL_ERR_FORMAT, "its data start at %" PRIu64 ", not %" PRIu64 ", so %s",
                      member->offset, data.at - start,
                      member->offset > data.at - start ? "there is a gap" : "tensors overlap");
        if (member->offset != data.at - start || stream_check(&data, member->bytes, "the data"))
            return fail_in_tensor(member->entry.name);
        member->offset = data.at;
        data.at += member->bytes;
    }
    return data.at == data.end
               ? RILL_OK
               : rill_fail(RILL_ERR_FORMAT, "%" PRIu64 " trailing bytes follow the last tensor",
                           data.end - data.at);
}

static rill_status place_entries(rill_file *file, struct stream data)
{
    struct member **in_order = alloc_zeroed(file->count, sizeof(void *), "a list of tensors");
    if (!in_order)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < file->count; i++)
        in_order[i] = &file->members[i];
    qsort(in_order, file->count, sizeof(void *), by_offset);
    rill_status status = check_cover(in_order, file->count, data);
    free(in_order);
    return status;
}

static json_t *parse_header(const rill_file *file, rill_string text)
{
    enum { CONTAINERS_EACH = 3 }; /* an entry, its shape and its offsets */
    uint64_t entries = MIN(file->options.max_members, text.length) + 1;
    return parse_object(file, text, 0,
                        (struct json_bounds){times(entries, CONTAINERS_EACH), MAX_RANK});
}

static rill_status open_safetensors(rill_file *file)
{
    struct stream stream = source_stream(&file->source, 0);
    uint64_t length;
    char *text = NULL;
    json_t *header = NULL;
    bool failed = stream_read(&stream, &length, sizeof length, "the header's length") ||
                  stream_check(&stream, length, "the header") ||
                  CHECK_LIMIT(&file->options, max_header, length, "the header's size") ||
                  !(text = stream_take(&stream, length, "the header")) ||
                  !(header = parse_header(file, (rill_string){text, length})) ||
                  read_entries(file, header) || place_entries(file, stream);
    json_decref(header);
    free(text);
    return failed ? last_error()->status : RILL_OK;
}

static rill_tensor *load(rill_scope *s, rill_file *file, const struct member *member)
{
    return source_tensor(s, &file->source, member->offset, member->entry.dtype, member->entry.shape,
                         member->bytes);
}

static void close_safetensors(void *metadata)
{
    json_decref(metadata);
}

/* ---- Writing. The data go widest dtype first, so that each is aligned with no gap. ---- */

enum { WIDEST = 8 };

static size_t width_of(const rill_named_tensor *named)
{
    return dtypes[rill_dtype_of(named->tensor)].size;
}

static uint64_t size_of(const rill_named_tensor *named)
{
    return (uint64_t)shape_count(rill_shape_of(named->tensor)) * width_of(named);
}

static rill_status check_text(const char *text, const char *what)
{
    if (!text)
        return rill_fail(RILL_ERR_INVALID, "%s is NULL", what);
    json_t *string = make_string((rill_string){text, strlen(text)}, what);
    rill_status status = string ? RILL_OK : last_error()->status;
    json_decref(string);
    return status;
}

static rill_status add_metadata(json_t *header, const rill_save_options *options)
{
    json_t *object = json_object();
    if (!object || add_json(header, METADATA, object))
        return fail_memory(sizeof *object, "JSON");
    for (size_t i = 0; i < options->n_metadata; i++) {
        rill_metadata pair = options->metadata[i];
        if (check_text(pair.key, "a key of the metadata") ||
            check_text(pair.value, "a value of the metadata"))
            return last_error()->status;
        if (json_object_get(object, pair.key))
            return rill_fail(RILL_ERR_INVALID, "the metadata has \"%.120s\" twice", pair.key);
        if (json_object_set_new(object, pair.key, json_string(pair.value)))
            return fail_memory(strlen(pair.value), "JSON");
    }
    return RILL_OK;
}

static rill_status add_entry(json_t *header, const rill_named_tensor *named, uint64_t *offset)
{
    if (!strcmp(named->name, METADATA))
        return rill_fail(RILL_ERR_INVALID, "safetensors keeps the name " METADATA " for itself");
    rill_status status = check_text(named->name, "a tensor's name");
    if (status)
        return status;
    uint64_t start = *offset;
    if ((*offset += size_of(named)) > INT64_MAX)
        return rill_fail(RILL_ERR_LIMIT, "the tensors are over 2^63 bytes");
    const char *dtype = spelling_of(NULL, rill_dtype_of(named->tensor))->name;
    json_t *shape = make_shape(rill_shape_of(named->tensor));
    json_t *entry = json_pack("{s:s, s:o, s:[II]}", "dtype", dtype, "shape", shape, "data_offsets",
                              (json_int_t)start, (json_int_t)*offset);
    return entry ? add_json(header, named->name, entry) : fail_memory(sizeof *entry, "JSON");
}

static char *make_header(const struct saving *saving)
{
    uint64_t offsets[WIDEST + 1] = {0}; /* where the next tensor of each width goes */
    const rill_named_tensor *end = saving->tensors + saving->n;
    for (const rill_named_tensor *it = saving->tensors; it < end; it++)
        for (size_t width = 1; width < width_of(it); width++)
            offsets[width] = MIN(offsets[width] + size_of(it), INT64_MAX);
    json_t *header = json_object();
    rill_status status = !header                      ? fail_memory(sizeof *header, "JSON")
                         : saving->options.n_metadata ? add_metadata(header, &saving->options)
                                                      : RILL_OK;
    for (const rill_named_tensor *it = saving->tensors; !status && it < end; it++)
        status = add_entry(header, it, &offsets[width_of(it)]);
    char *text = status ? NULL : dump_json(header);
    json_decref(header);
    return text;
}

static rill_status write_header(FILE *out, const struct saving *saving)
{
    char *text = make_header(saving), spaces[CACHE_LINE];
    if (!text)
        return last_error()->status;
    uint64_t used = strlen(text);
    uint64_t length = ROUND_UP(sizeof length + used, CACHE_LINE) - sizeof length;
    bool failed = check_loads_back(DEFAULT_HEADER, length, "the header's size") ||
                  put(out, &length, sizeof length) || put(out, text, used) ||
                  put(out, memset(spaces, ' ', sizeof spaces), length - used);
    free(text);
    return failed ? last_error()->status : RILL_OK;
}

static rill_status write_safetensors(FILE *out, const struct saving *saving)
{
    rill_status status = write_header(out, saving);
    for (size_t width = WIDEST; width; width /= 2) {
        for (size_t i = 0; !status && i < saving->n; i++) {
            const rill_named_tensor *named = &saving->tensors[i];
            struct values values = {0};
            if (width_of(named) == width)
                status = values_get(&values, named->tensor) ? fail_in_tensor(named->name)
                                                            : put(out, values.at, values.bytes);
            values_release(&values);
        }
    }
    return status;
}

const struct format safetensors_format = {
    .name = "safetensors",
    .extension = ".safetensors",
    .has_names = true,
    .has_metadata = true,
    .holds = holds,
    .open = open_safetensors,
    .load = load,
    .close = close_safetensors,
    .write = write_safetensors,
};
