#include "formats/common/json_tree.h"

#include "base/conventions.h"

/* ---- Reading ---- */

/* Jansson spends hundreds of bytes on each container, so they are counted before it starts. */
static rill_status check_structure(const rill_file *file, rill_string text, struct json_bounds most)
{
    size_t depth = 0, deepest = 0, containers = 0, length = 0, longest = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        quoted ^= c == '"';
        if (quoted) {
            i += c == '\\';
        } else if (c == '[' || c == '{') {
            containers++, depth++;
            length = c == '[';
            deepest = MAX(deepest, depth);
        } else if (c == ']' || c == '}') {
            depth -= depth > 0;
            length = 0;
        } else if (c == ',' && length) {
            length++;
            longest = MAX(longest, length);
        }
    }
    rill_status status = CHECK_LIMIT(&file->options, max_nesting, deepest, "the JSON's nesting");
    if (!status && longest > most.list_length)
        return CHECK_LIMIT(&file->options, max_rank, longest, "the rank");
    if (!status && containers > most.containers)
        return rill_fail(RILL_ERR_LIMIT,
                         "the JSON has %zu objects and lists, more than the limit max_members, "
                         "%zu, allows",
                         containers, file->options.max_members);
    return status;
}

json_t *parse_object(const rill_file *file, rill_string text, size_t flags, struct json_bounds most)
{
    struct conventions callers;
    if (check_structure(file, text, most) || conventions_suspend(&callers))
        return NULL;
    json_error_t error;
    json_t *json = json_loadb(text.bytes, text.length, flags | JSON_REJECT_DUPLICATES, &error);
    conventions_resume(&callers);
    if (json_is_object(json))
        return json;
    if (json)
        rill_fail(RILL_ERR_FORMAT, "the JSON is a list, not an object");
    else if (!*error.text || json_error_code(&error) == json_error_out_of_memory)
        fail_memory(text.length, "JSON");
    else
        rill_fail(RILL_ERR_FORMAT, "the JSON is not valid at line %d, column %d: %s", error.line,
                  error.column,
                  strstr(error.text, "'NaN'") || strstr(error.text, "'Infinity'")
                      ? "JSON has no NaN or infinity; use npy for those"
                  : json_error_code(&error) == json_error_null_character ? "a string has a NUL"
                                                                         : error.text);
    json_decref(json);
    return NULL;
}

rill_status parse_shape(const rill_file *file, struct member *member, const json_t *list)
{
    int64_t dims[MAX_RANK];
    size_t rank = json_array_size(list);
    bool sound = json_is_array(list);
    for (size_t i = 0; sound && i < MIN(rank, MAX_RANK); i++) {
        const json_t *size = json_array_get(list, i);
        double real = json_real_value(size); /* which is how a reader of floats gets them all */
        bool is_whole =
            json_is_real(size) && real > -0x1p53 && real < 0x1p53 && real == (double)(int64_t)real;
        dims[i] = is_whole ? (int64_t)real : json_integer_value(size);
        sound = is_whole || json_is_integer(size);
    }
    return sound ? member_set_shape(file, member, (rill_shape){rank, dims})
                 : rill_fail(RILL_ERR_FORMAT, "\"shape\" is %s",
                             list ? "not a list of whole numbers" : "missing");
}

/* ---- Writing ---- */

static json_t *made(json_t *json)
{
    if (!json)
        fail_memory(sizeof *json, "JSON");
    return json;
}

json_t *make_shape(rill_shape shape)
{
    json_t *list = made(json_array());
    for (size_t i = 0; i < shape.rank; i++) {
        if (add_json(list, NULL, made(json_integer(shape.dims[i])))) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *make_string(rill_string text, const char *what)
{
    json_error_t error;
    json_t *string = json_pack_ex(&error, 0, "s%", text.length ? text.bytes : "", text.length);
    if (string || json_error_code(&error) != json_error_invalid_utf8)
        return made(string);
    rill_fail(RILL_ERR_UNSUPPORTED, "%s is not UTF-8: \"%.*s\"", what, (int)MIN(text.length, 60),
              text.bytes);
    return NULL;
}

rill_status add_json(json_t *container, const char *key, json_t *value)
{
    if (!value)
        return last_error()->status;
    int failed = key ? json_object_set_new_nocheck(container, key, value)
                     : json_array_append_new(container, value);
    return failed ? fail_memory(sizeof *value, "JSON") : RILL_OK;
}

char *dump_json(const json_t *json)
{
    size_t length = json_dumpb(json, NULL, 0, JSON_COMPACT);
    char *text = length ? alloc_zeroed(length + 1, 1, "JSON") : NULL;
    if (text && json_dumpb(json, text, length, JSON_COMPACT) == length)
        return text;
    free(text);
    fail_memory(length, "JSON");
    return NULL;
}
