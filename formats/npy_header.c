/* The header of an npy file: a Python dict literal, which is parsed and never evaluated. */
#include "formats/npy.h"

static const char magic[] = NPY_MAGIC;
enum { MAGIC_LENGTH = sizeof magic - 1 };

static const struct kind {
    char letter;
    unsigned kind;
    const char *refused; /* NumPy's name for those of its sizes that Rill lacks */
} kinds[] = {
    {'b', RILL_KIND_BOOL},
    {'i', RILL_KIND_SIGNED},
    {'u', RILL_KIND_UNSIGNED},
    {'f', RILL_KIND_FLOAT, "long double"},
    {'c', RILL_KIND_COMPLEX, "complex long double"},
    {'O', 0, "object, whose pickles Rill never runs"},
    {'M', 0, "datetime64"},
    {'m', 0, "timedelta64"},
    {'V', 0, "void, which is also how NumPy stores bfloat16 and float8"},
};

static rill_dtype dtype_for(const struct kind *kind, uint64_t size)
{
    return kind->kind == RILL_KIND_FLOAT && size == 2 ? RILL_FLOAT16 /* and not bfloat16 */
           : kind->kind                               ? dtype_with(kind->kind, size)
                                                      : 0;
}

/* 0 if NumPy has no such dtype. */
static char letter_of(rill_dtype dtype)
{
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (dtype_for(kind, dtypes[dtype].size) == dtype)
            return kind->letter;
    return dtype == RILL_STRING ? 'S' : 0;
}

bool npy_holds(rill_dtype dtype)
{
    return letter_of(dtype);
}

/* ---- Python's literals. Each takes one from `*text`, if it is next. ---- */

static bool take(const char **text, const char *token)
{
    *text += strspn(*text, " \t\r\n");
    bool found = !strncmp(*text, token, strlen(token));
    *text += found ? strlen(token) : 0;
    return found;
}

static bool take_string(const char **text, rill_string *string)
{
    if (!take(text, "'") && !take(text, "\""))
        return false;
    const char *end = *text, quote = end[-1];
    while (*end && *end != quote)
        end += *end == '\\' && end[1] ? 2 : 1;
    *string = (rill_string){*text, (size_t)(end - *text)};
    *text = end + (*end == quote);
    return *end == quote;
}

static bool take_number(const char **text, int64_t *number)
{
    bool negative = take(text, "-");
    if (**text < '0' || **text > '9')
        return false;
    char *end;
    *number = strtoll(*text, &end, 10) * (negative ? -1 : 1); /* too large a one saturates */
    *text = end + (*end == 'L');                              /* Python 2 wrote that */
    return true;
}

/* The rank counts on past the room for sizes. */
static bool take_shape(const char **text, rill_dims *dims)
{
    if (!take(text, "("))
        return false;
    for (dims->rank = 0; !take(text, ")"); dims->rank++) {
        if (!take_number(text, &dims->at[MIN(dims->rank, MAX_RANK - 1)]))
            return false;
        if (!take(text, ",") && **text != ')')
            return false;
    }
    return true;
}

/* The fields of a structured dtype are only skipped. */
static bool take_list(const char **text)
{
    if (!take(text, "["))
        return false;
    for (size_t depth = 1; depth;) {
        if (take_string(text, &(rill_string){0}))
            continue;
        if (!**text)
            return false;
        depth += **text == '[';
        depth -= *(*text)++ == ']';
    }
    return true;
}

/* ---- Reading ---- */

struct dict {
    rill_string descr; /* NULL for a list */
    bool is_fortran;
    rill_dims dims;
};

static bool is(rill_string string, const char *text)
{
    return string.length == strlen(text) && !memcmp(string.bytes, text, string.length);
}

static rill_status parse(const char *text, struct dict *dict)
{
    bool has_descr = false, has_order = false, has_shape = false, sound = take(&text, "{");
    while (sound && !take(&text, "}")) {
        rill_string key;
        if (!take_string(&text, &key) || !take(&text, ":"))
            sound = false;
        else if (is(key, "descr") && !has_descr)
            sound = has_descr = take_string(&text, &dict->descr) || take_list(&text);
        else if (is(key, "fortran_order") && !has_order)
            sound = has_order = (dict->is_fortran = take(&text, "True")) || take(&text, "False");
        else if (is(key, "shape") && !has_shape)
            sound = has_shape = take_shape(&text, &dict->dims);
        else
            return rill_fail(RILL_ERR_FORMAT, "the header has an unknown or repeated key, '%.*s'",
                             (int)MIN(key.length, 40), key.bytes);
        sound = sound && (take(&text, ",") || *text == '}');
    }
    if (!sound || (take(&text, "") && *text))
        return rill_fail(RILL_ERR_FORMAT, "the header is damaged at \"%.30s\"", text);
    return has_descr && has_order && has_shape
               ? RILL_OK
               : rill_fail(RILL_ERR_FORMAT, "the header has no '%s'",
                           !has_descr   ? "descr"
                           : !has_order ? "fortran_order"
                                        : "shape");
}

static rill_status refuse_dtype(struct member *member, const char *name)
{
    rill_fail(RILL_ERR_UNSUPPORTED, "Rill cannot hold its dtype: %s", name);
    return member_refuse(member);
}

/* Such as "<f4". */
static rill_status set_dtype(struct member *member, rill_string descr)
{
    if (!descr.bytes)
        return refuse_dtype(member, "structured");
    const char *text = descr.bytes, *end = text + descr.length;
    member->is_swapped = *text == '>';
    text += strspn(text, "<>|=") == 1;
    char letter = *text;
    int64_t size = 0;
    text += text < end;
    bool is_sized = take_number(&text, &size) && text == end && size >= 0;
    member->characters = letter == 'S' ? 1 : letter == 'U' ? 4 : 0;
    member->entry.dtype = is_sized && member->characters ? RILL_STRING : 0;
    member->bytes = times((uint64_t)shape_count(member->entry.shape),
                          times((uint64_t)size, MAX(member->characters, 1)));
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (kind->letter != letter || (kind->kind && !is_sized))
            continue;
        member->entry.dtype = dtype_for(kind, (uint64_t)size);
        if (!member->entry.dtype && kind->refused && (!kind->kind || size > 8))
            return refuse_dtype(member, kind->refused);
    }
    return member->entry.dtype ? RILL_OK
                               : rill_fail(RILL_ERR_FORMAT, "'%.*s' is not a dtype",
                                           (int)MIN(descr.length, 40), descr.bytes);
}

static rill_status read_length(struct stream *stream, uint32_t *length)
{
    unsigned char start[MAGIC_LENGTH + 2];
    rill_status status = stream_read(stream, start, sizeof start, "the signature");
    if (status)
        return status;
    unsigned major = start[MAGIC_LENGTH], minor = start[MAGIC_LENGTH + 1];
    if (memcmp(start, magic, MAGIC_LENGTH) != 0)
        return rill_fail(RILL_ERR_FORMAT, "it does not start with npy's magic, \\x93NUMPY");
    if (major < 1 || major > 3 || minor)
        return rill_fail(RILL_ERR_UNSUPPORTED,
                         "its npy version is %u.%u, and Rill reads 1.0 to 3.0", major, minor);
    return stream_read(stream, length, major == 1 ? 2 : 4, "the header's length");
}

rill_status npy_read_header(const rill_file *file, struct stream *stream, struct member *member,
                            uint64_t *headers)
{
    uint32_t length = 0;
    char *text = NULL;
    struct dict dict = {0};
    bool failed =
        read_length(stream, &length) ||
        CHECK_LIMIT(&file->options, max_header, *headers += length, "the header's size") ||
        !(text = stream_take(stream, length, "the header")) || parse(text, &dict) ||
        member_set_shape(file, member, dims_shape(&dict.dims)) || set_dtype(member, dict.descr) ||
        (member->entry.dtype && stream_check(stream, member->bytes, "the data"));
    free(text);
    member->is_fortran = dict.is_fortran;
    member->offset = stream->at;
    return failed ? last_error()->status : RILL_OK;
}

/* ---- Writing, as NumPy does to the byte ---- */

size_t npy_make_header(char header[NPY_HEADER_ROOM], rill_dtype dtype, rill_shape shape,
                       size_t width)
{
    enum { PREFIX = MAGIC_LENGTH + 4, ALIGNMENT = 64, ROOM_TO_GROW = 21 };
    char *end = header + PREFIX, *limit = header + NPY_HEADER_ROOM;
    size_t spare = 0;
    end += snprintf(end, (size_t)(limit - end),
                    "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                    width == 1 || dtype == RILL_STRING ? '|' : '<', letter_of(dtype), width);
    for (size_t i = 0; i < shape.rank; i++) {
        int digits =
            snprintf(end, (size_t)(limit - end), "%s%" PRId64, i ? ", " : "", shape.dims[i]);
        spare = i ? spare : (size_t)(ROOM_TO_GROW - digits);
        end += digits;
    }
    end = stpcpy(end, shape.rank == 1 ? ",), }" : "), }");
    size_t used = (size_t)(end - header), total = ((used + spare + 1) / ALIGNMENT + 1) * ALIGNMENT;
    memset(end, ' ', total - used);
    header[total - 1] = '\n';
    uint16_t version_and_length[] = {1, (uint16_t)(total - PREFIX)};
    memcpy(mempcpy(header, magic, MAGIC_LENGTH), version_and_length, sizeof version_and_length);
    return total;
}
