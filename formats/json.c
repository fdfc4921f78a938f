/* {"shape":[2,2],"scalars":[1,2,3,4]}. It stores no dtype, so the scalars' spelling gives one. */
#include "base/fpmode.h"
#include "formats/common/json_tree.h"
#include "formats/common/recode.h"

#include <math.h>

static bool holds(rill_dtype dtype)
{
    return !dtype_is(dtype, KIND_COMPLEX | KIND_OBJECT) || dtype == RILL_STRING;
}

/* The dtype of each sort of scalar, which holds every value of this one. */
static rill_dtype widest(rill_dtype dtype)
{
    return dtype_is(dtype, KIND_FLOAT | RILL_KIND_FLOAT8)        ? RILL_FLOAT64
           : dtype_is(dtype, KIND_INTEGER | RILL_KIND_QUANTIZED) ? RILL_INT64
                                                                 : dtype;
}

/* ---- Reading ---- */

static rill_dtype sort_of(const json_t *scalar)
{
    return json_is_integer(scalar)   ? RILL_INT64
           : json_is_real(scalar)    ? RILL_FLOAT64
           : json_is_boolean(scalar) ? RILL_BOOL
           : json_is_string(scalar)  ? RILL_STRING
                                     : 0;
}

static bool is_number(rill_dtype sort)
{
    return sort == RILL_INT64 || sort == RILL_FLOAT64;
}

/* What the file says, if a person has added that; the option comes first. */
static rill_status named_dtype(const rill_file *file, const json_t *root, rill_dtype *dtype)
{
    const json_t *given = json_object_get(root, "dtype");
    const char *name = json_is_string(given) ? json_string_value(given) : "";
    *dtype = file->options.dtype;
    for (int i = 0; !*dtype && i < DTYPE_LIMIT; i++)
        *dtype = dtypes[i].name && !strcmp(dtypes[i].name, name) ? i : 0;
    if (given && !*dtype)
        return rill_fail(RILL_ERR_FORMAT, "\"dtype\" is \"%.40s\", not a name like float32", name);
    return !*dtype || holds(*dtype)
               ? RILL_OK
               : rill_fail(RILL_ERR_UNSUPPORTED, "JSON cannot hold %s", dtypes[*dtype].name);
}

static rill_status infer_dtype(const json_t *scalars, rill_dtype *dtype)
{
    rill_dtype common = *dtype ? widest(*dtype) : 0;
    for (size_t i = 0; i < json_array_size(scalars); i++) {
        const json_t *scalar = json_array_get(scalars, i);
        rill_dtype sort = sort_of(scalar);
        if (!sort)
            return rill_fail(RILL_ERR_FORMAT, "scalar %zu is %s", i,
                             json_is_null(scalar) ? "null"
                                                  : "not one value; the list must be flat");
        if (common && sort != common && !(is_number(sort) && is_number(common)))
            return rill_fail(RILL_ERR_FORMAT, "scalar %zu is %s, where %s is expected", i,
                             dtypes[sort].name, dtypes[*dtype ? *dtype : common].name);
        common = common == RILL_FLOAT64 ? common : sort;
    }
    *dtype = *dtype ? *dtype : common ? common : RILL_FLOAT64;
    return RILL_OK;
}

static bool mentions(rill_string text, const char *word)
{
    return memmem(text.bytes, text.length, word, strlen(word));
}

/* JavaScript writes large floats with no point, and they fit no integer. So in a file of floats,
 * all numbers are read as floats. The text hints at that, and its "dtype" then settles it. */
static json_t *parse_utf8(const rill_file *file, rill_string text)
{
    enum { AS_WRITTEN = JSON_ALLOW_NUL, AS_FLOATS = AS_WRITTEN | JSON_DECODE_INT_AS_REAL };
    struct json_bounds most = {MAX(file->options.max_members, 3), SIZE_MAX};
    rill_dtype dtype = file->options.dtype;
    if (dtype)
        return parse_object(file, text, widest(dtype) == RILL_FLOAT64 ? AS_FLOATS : AS_WRITTEN,
                            most);
    if (mentions(text, "\"dtype\"") && mentions(text, "float")) {
        json_t *root = parse_object(file, text, AS_FLOATS, most);
        const char *name = json_string_value(json_object_get(root, "dtype"));
        if (!root || (name && strstr(name, "float")))
            return root;
        json_decref(root);
    }
    return parse_object(file, text, AS_WRITTEN, most);
}

/* Editors and shells on Windows add a byte-order mark, and may write UTF-16. */
static json_t *parse(const rill_file *file, rill_string text)
{
    struct recoder recoder = {0};
    bool is_wide = !strncmp(text.bytes, "\xff\xfe", 2) || !strncmp(text.bytes, "\xfe\xff", 2);
    size_t mark = strncmp(text.bytes, "\xef\xbb\xbf", 3) ? 0 : 3;
    text = (rill_string){text.bytes + mark, text.length - mark};
    json_t *root = is_wide && recode(&recoder, "UTF-16", &text) ? NULL : parse_utf8(file, text);
    recoder_close(&recoder);
    return root;
}

static rill_status describe(rill_file *file, const json_t *root)
{
    json_t *scalars = json_object_get(root, "scalars");
    if (!json_is_array(scalars))
        return rill_fail(RILL_ERR_FORMAT, "it is JSON, but has no list called \"scalars\"");
    file->state = json_incref(scalars);
    struct member *member = file_add(file, NULL);
    if (!member || parse_shape(file, member, json_object_get(root, "shape")) ||
        named_dtype(file, root, &member->entry.dtype) || infer_dtype(scalars, &member->entry.dtype))
        return last_error()->status;
    int64_t count = shape_count(member->entry.shape);
    return (size_t)count == json_array_size(scalars)
               ? RILL_OK
               : rill_fail(RILL_ERR_FORMAT, "shape %s needs %" PRId64 " scalars, and there are %zu",
                           SHAPE_TEXT(member->entry.shape), count, json_array_size(scalars));
}

static rill_status open_json(rill_file *file)
{
    struct stream stream = source_stream(&file->source, 0);
    size_t size = file->source.size;
    char *text = NULL;
    json_t *root = NULL;
    bool failed = CHECK_LIMIT(&file->options, max_header, size, "the JSON's size") ||
                  !(text = stream_take(&stream, size, "the JSON")) ||
                  !(root = parse(file, (rill_string){text, size})) || describe(file, root);
    json_decref(root);
    free(text);
    return failed ? last_error()->status : RILL_OK;
}

/* From 2^53 on, a number with a point may have been rounded as it was read. */
static rill_status take_integer(const json_t *scalar, rill_dtype dtype, size_t index,
                                int64_t *value)
{
    double real = json_number_value(scalar);
    *value = json_is_integer(scalar) ? json_integer_value(scalar)
             : fabs(real) < 0x1p53   ? (int64_t)real
                                     : 0;
    bool fits = dtypes[dtype].size < sizeof *value ? dtype_holds(dtype, real)
                                                   : dtype == RILL_INT64 || *value >= 0;
    return fits && (double)*value == real
               ? RILL_OK
               : rill_fail(RILL_ERR_FORMAT, "scalar %zu, %.17g, is not a value of %s", index, real,
                           dtypes[dtype].name);
}

/* It may be rounded, but not to infinity. */
static rill_status take_float(const json_t *scalar, rill_dtype dtype, size_t index, double *value)
{
    double most = dtypes[dtype].max;
    *value = json_number_value(scalar);
    return fabs(*value) - most < ldexp(1, ilogb(most) - dtypes[dtype].digits)
               ? RILL_OK
               : rill_fail(RILL_ERR_FORMAT, "scalar %zu, %g, is too large for %s", index, *value,
                           dtypes[dtype].name);
}

static rill_status take_scalars(void *values, const json_t *scalars, rill_dtype dtype)
{
    rill_status status = RILL_OK;
    fpmode callers = fpmode_default(); /* an integer among floats is rounded */
    for (size_t i = 0; !status && i < json_array_size(scalars); i++) {
        const json_t *scalar = json_array_get(scalars, i);
        switch (widest(dtype)) {
        case RILL_BOOL: ((bool *)values)[i] = json_is_true(scalar); break;
        case RILL_FLOAT64: status = take_float(scalar, dtype, i, (double *)values + i); break;
        case RILL_INT64: status = take_integer(scalar, dtype, i, (int64_t *)values + i); break;
        default:
            ((rill_string *)values)[i] =
                (rill_string){json_string_value(scalar), json_string_length(scalar)};
        }
    }
    fpmode_restore(callers);
    return status;
}

/* The cast is made on the CPU, since a device may lack float64. */
static rill_tensor *load(rill_scope *s, rill_file *file, const struct member *member)
{
    rill_dtype dtype = member->entry.dtype, wide = widest(dtype);
    size_t count = json_array_size(file->state);
    rill_device *device = rill_scope_device(s);
    void *values = alloc_zeroed(count, dtypes[wide].size, "the scalars");
    rill_tensor *t = NULL;
    if (values && !take_scalars(values, file->state, dtype) && !scope_use_cpu(s)) {
        t = rill_from(s, wide, member->entry.shape, values, count * dtypes[wide].size);
        t = rill_to(s, wide == dtype ? t : rill_astype(s, t, dtype), device);
    }
    free(values);
    return t;
}

static void close_json(void *scalars)
{
    json_decref(scalars);
}

/* ---- Writing ---- */

static char *strings_text(const struct values *values)
{
    json_t *list = json_array();
    rill_status status = list ? RILL_OK : fail_memory(sizeof *list, "JSON");
    for (size_t i = 0; !status && i < values->count; i++)
        status =
            add_json(list, NULL, make_string(((const rill_string *)values->at)[i], "a string"));
    char *text = status ? NULL : dump_json(list);
    json_decref(list);
    return text;
}

static char *numbers_text(rill_tensor *vector)
{
    char *text = rill_describe(vector, RILL_DESCRIBE_OPTIONS(.one_line = 1)), *end = text;
    for (const char *c = text; text && (*end = *c); c++)
        end += *c != ' ';
    return text;
}

static rill_status check_numbers(const struct values *values, rill_dtype dtype)
{
    for (size_t i = 0; i < values->count; i++) {
        if (dtype == RILL_FLOAT64 && !isfinite(((const double *)values->at)[i]))
            return rill_fail(RILL_ERR_UNSUPPORTED, "JSON cannot hold %g, which element %zu is",
                             ((const double *)values->at)[i], i);
        if (dtype == RILL_UINT64 && ((const int64_t *)values->at)[i] < 0)
            return rill_fail(RILL_ERR_UNSUPPORTED,
                             "element %zu is 2^63 or more, which Rill could not read from JSON", i);
    }
    return RILL_OK;
}

/* A float is written as the float64 that it equals, so it reads back exactly with no dtype. */
static char *scalars_text(rill_scope *s, rill_tensor *t)
{
    rill_dtype dtype = rill_dtype_of(t), wide = dtype == RILL_UINT64 ? dtype : widest(dtype);
    t = rill_to(s, t, rill_scope_device(s));
    t = rill_reshape(s, wide == dtype ? t : rill_astype(s, t, wide), RILL_SHAPE(-1));
    struct values values = {0};
    char *text = NULL;
    if (!rill_status_of(t) && !values_get(&values, t) && !check_numbers(&values, wide))
        text = dtype == RILL_STRING ? strings_text(&values) : numbers_text(t);
    values_release(&values);
    return text;
}

static rill_status write_json(FILE *out, const struct saving *saving)
{
    rill_tensor *t = saving->tensors->tensor;
    rill_scope *s = host_scope_for(t);
    json_t *list = s ? make_shape(rill_shape_of(t)) : NULL;
    char *shape = list ? dump_json(list) : NULL, *scalars = shape ? scalars_text(s, t) : NULL;
    const char *parts[] = {"{\"shape\":", shape, ",\"scalars\":", scalars, "}"};
    rill_status status = scalars ? RILL_OK : last_error()->status;
    for (size_t i = 0; scalars && !status && i < COUNT_OF(parts); i++)
        status = put(out, parts[i], strlen(parts[i]));
    free(scalars);
    free(shape);
    json_decref(list);
    rill_scope_free(s);
    return status;
}

const struct format json_format = {
    .name = "JSON",
    .extension = ".json",
    .is_all_header = true,
    .holds = holds,
    .open = open_json,
    .load = load,
    .close = close_json,
    .write = write_json,
};
