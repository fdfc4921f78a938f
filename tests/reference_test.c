/* Files that TensorFlow, NumPy and safetensors made, in the folders under TEST_FILES. Each folder's
 * expected.json has what those libraries read from them. */
#include "tests/stored.h"

#include <jansson.h>

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void expect_hex(rill_string actual, const char *hex, const char *name)
{
    EXPECT_THAT(strlen(hex) == 2 * actual.length, "%s: %zu bytes", name, actual.length);
    for (size_t i = 0; i < actual.length; i++) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", (unsigned char)actual.bytes[i]);
        EXPECT_THAT(!strncmp(digits, hex + 2 * i, 2), "%s: byte %zu", name, i);
    }
}

static void expect_text(rill_string actual, const json_t *object, const char *key)
{
    const char *expected = text_at(object, key);
    EXPECT_THAT(actual.length == strlen(expected) &&
                    (!actual.length || !memcmp(actual.bytes, expected, actual.length)),
                "%s", key);
}

static void expect_shape(rill_shape shape, const json_t *sizes)
{
    EXPECT_EQ(shape.rank, json_array_size(sizes));
    for (size_t i = 0; i < shape.rank; i++)
        EXPECT_EQ(shape.dims[i], json_integer_value(json_array_get(sizes, i)));
}

static void expect_resource(const rill_resource *resource, const json_t *expected)
{
    resource = resource ? resource : &(const rill_resource){0};
    expect_text(resource->device, expected, "device");
    expect_text(resource->container, expected, "container");
    expect_text(resource->name, expected, "name");
    expect_text(resource->type_name, expected, "maybe_type_name");
    EXPECT_EQ(resource->hash, strtoull(text_at(expected, "hash_code"), NULL, 10));
    const json_t *pairs = json_object_get(expected, "dtypes_and_shapes");
    EXPECT_EQ(resource->count, json_array_size(pairs));
    for (size_t i = 0; i < resource->count; i++) {
        const json_t *pair = json_array_get(pairs, i);
        EXPECT_EQ(resource->dtypes[i], json_integer_value(json_array_get(pair, 0)));
        expect_shape(resource->shapes[i], json_array_get(pair, 1));
    }
}

static void expect_tensor(rill_tensor *t, const json_t *expected, const char *name);

static void expect_element(rill_tensor *one, const json_t *value, const char *name)
{
    union {
        rill_string string;
        const rill_resource *resource;
        rill_variant variant;
        double number;
    } element;
    rill_dtype dtype = rill_dtype_of(one);
    if (!rill_isdtype(dtype, RILL_KIND_OBJECT)) {
        OK(rill_item(one, &element.number));
        EXPECT_EQ(element.number, strtod(json_string_value(value), NULL));
        return;
    }
    OK(rill_read(one, &element, rill_dtype_size(dtype)));
    if (dtype == RILL_STRING)
        expect_hex(element.string, json_string_value(value), name);
    else if (dtype == RILL_RESOURCE)
        expect_resource(element.resource, value);
    else if (element.variant.type)
        expect_tensor((rill_tensor *)element.variant.value,
                      json_array_get(json_object_get(value, "tensors"), 0), name);
    else
        EXPECT(!*text_at(value, "type_name"));
}

static void expect_tensor(rill_tensor *t, const json_t *expected, const char *name)
{
    OK(rill_eval(t));
    const char *dtype = text_at(expected, "dtype"), *hex = text_at(expected, "bytes");
    dtype = !strcmp(dtype, "bytes") || !strcmp(dtype, "unicode") ? "string" : dtype;
    EXPECT_THAT(!strcmp(dtype, rill_dtype_name(rill_dtype_of(t))), "%s is not %s", name, dtype);
    expect_shape(rill_shape_of(t), json_object_get(expected, "shape"));
    size_t count = (size_t)rill_shape_count(rill_shape_of(t));
    if (hex) {
        size_t size = count * rill_dtype_size(rill_dtype_of(t));
        char *bytes = malloc(size + 1);
        OK(rill_read(t, bytes, size));
        expect_hex((rill_string){bytes, size}, hex, name);
        free(bytes);
    }
    for (size_t i = 0; !hex && i < count; i++)
        expect_element(rill_select(s, rill_reshape(s, t, RILL_SHAPE(-1)), 0, (int64_t)i),
                       json_array_get(json_object_get(expected, "values"), i), name);
}

static void expect_members(const char *path, json_t *members, json_t *metadata)
{
    rill_file *file = rill_file_open(path, NULL);
    EXPECT_THAT(file, "%s", rill_last_error());
    EXPECT_EQ(rill_file_count(file), json_object_size(members));
    const char *name;
    json_t *member;
    json_object_foreach (members, name, member) {
        const char *spelling = text_at(member, "format_dtype");
        if (spelling && (!strcmp(spelling, "F4") || !strcmp(spelling, "F8_E8M0")))
            FAILS(rill_eval(rill_file_load(s, file, name)), RILL_ERR_UNSUPPORTED, spelling);
        else
            expect_tensor(rill_file_load(s, file, name), member, path);
    }
    size_t count;
    const rill_metadata *pairs = rill_file_metadata(file, &count);
    EXPECT_EQ(count, json_object_size(metadata));
    for (size_t i = 0; i < count; i++)
        EXPECT(!strcmp(pairs[i].value, text_at(metadata, pairs[i].key)));
    rill_file_close(file);
}

static void expect_written(rill_tensor *t, const struct way *way, const char *path)
{
    void *bytes;
    size_t size;
    rill_string file = read_bytes(path);
    OK(rill_save_memory(&(rill_named_tensor){NULL, t}, 1, &way->options, &bytes, &size));
    /* TensorFlow writes the dtype first, and Rill last. */
    size_t moved = way->options.format == RILL_FORMAT_TENSORPROTO ? 2 : 0;
    EXPECT_THAT(size == file.length && !memcmp(bytes, file.bytes + moved, size - moved) &&
                    !memcmp((char *)bytes + size - moved, file.bytes, moved),
                "%s differs", path);
    free(bytes), free((void *)file.bytes);
}

/* From either encoding, the writers must give both. */
static size_t expect_rewritten(rill_tensor *t, const char *path, const json_t *expected)
{
    const char *descr = text_at(expected, "descr"), *end = strstr(path, ".content.pb");
    if (descr && *descr != '>' && rill_dtype_of(t) != RILL_STRING &&
        json_integer_value(json_object_get(expected, "version")) == 1 &&
        json_is_false(json_object_get(expected, "fortran_order")))
        return expect_written(t, &ways[0], path), 1;
    if (!end && !(end = strstr(path, ".fields.pb")))
        return 0;
    for (size_t typed = 0; typed < 2; typed++) {
        char twin[1024];
        snprintf(twin, sizeof twin, "%.*s.%s.pb", (int)(end - path), path,
                 typed ? "fields" : "content");
        expect_written(t, &ways[4 + typed], twin);
    }
    return 1;
}

static void expect_refused(const char *path, const char *name, const char *cause)
{
    rill_status status = rill_eval(rill_load(s, path, NULL));
    EXPECT_THAT(status && status != RILL_ERR_MEMORY, "%s was read", name);
    EXPECT_TEXT(rill_last_error(), name);
    if (!strncmp(name, "refuse_", strlen("refuse_")))
        EXPECT_TEXT(strstr(rill_last_error(), name) + strlen(name), cause);
}

TEST_EACH(reference_files_are_read_and_written_as_their_makers_do, 3, NEEDS_FILES)
{
    static const char *const folders[] = {"tensorproto", "npy", "safetensors"};
    char path[1024];
    start(NULL);
    snprintf(path, sizeof path, "%s/%s/expected.json", getenv("TEST_FILES"), folders[variant]);
    json_t *root = json_load_file(path, JSON_ALLOW_NUL, NULL),
           *files = json_object_get(root, "files"), *expected;
    const char *name;
    size_t rewritten = 0;
    json_object_foreach (files, name, expected) {
        snprintf(path, sizeof path, "%s/%s/%s", getenv("TEST_FILES"), folders[variant], name);
        json_t *members = json_object_get(expected, variant == 1 ? "arrays" : "tensors");
        if (text_at(expected, "refuse") || !strcmp(name, "unknown_group.pb") ||
            !strcmp(name, "wrong_wire_type.pb")) { /* protobuf-c cannot skip those fields */
            expect_refused(path, name, text_at(expected, "refuse"));
        } else if (!strcmp(name,
                           "unknown_rank.pb")) { /* TensorFlow drops two of its three values */
            FAILS(rill_eval(rill_load(s, path, NULL)), RILL_ERR_FORMAT, "its rank is unknown");
        } else if (members) {
            expect_members(path, members, json_object_get(expected, "metadata"));
        } else {
            rill_tensor *t = rill_load(s, path, NULL);
            expect_tensor(t, expected, name);
            rewritten += expect_rewritten(t, path, expected);
        }
        rill_scope_clear(s);
    }
    EXPECT(json_object_size(files) > 30 && (variant == 2 || rewritten > 15));
    json_decref(root);
}
