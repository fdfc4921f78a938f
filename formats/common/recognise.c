/* Which format a file has, or is to have. */
#include "formats/common/format.h"

static const struct format *const formats[] = {
    [RILL_FORMAT_NPY] = &npy_format,
    [RILL_FORMAT_NPZ] = &npz_format,
    [RILL_FORMAT_SAFETENSORS] = &safetensors_format,
    [RILL_FORMAT_TENSORPROTO] = &proto_format,
    [RILL_FORMAT_JSON] = &json_format,
};

static const struct signature {
    const char *bytes;
    const struct format *format;
} signatures[] = {
    {"\x93NUMPY", &npy_format},     {"PK\3\4", &npz_format},    {"PK\5\6", &npz_format},
    {"\xef\xbb\xbf", &json_format}, {"\xff\xfe", &json_format}, {"\xfe\xff", &json_format},
};

static const struct format *by_extension(const char *path)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    for (size_t i = 1; dot && i < COUNT_OF(formats); i++)
        if (!strcasecmp(dot, formats[i]->extension))
            return formats[i];
    return NULL;
}

static const struct format *by_number(size_t number)
{
    if (number < COUNT_OF(formats))
        return formats[number];
    rill_fail(RILL_ERR_INVALID, "there is no format %zu", number);
    return NULL;
}

static bool starts_an_object(const char *text)
{
    static const char spaces[] = " \t\r\n";
    text += strspn(text, spaces);
    return *text == '{' && strchr("\"}", text[1 + strspn(text + 1, spaces)]);
}

/* Its length can look like any signature, so safetensors is tried first. A TensorProto that starts
 * with a scalar's shape has its value where the rest would be, and can look like one cut short. */
static bool is_safetensors(const char *head, uint64_t size)
{
    uint64_t length;
    memcpy(&length, head, sizeof length);
    bool may_be_a_scalar = !memcmp(head, "\x12\0", 2) && length > size;
    return length <= UINT32_MAX && !may_be_a_scalar && starts_an_object(head + sizeof length);
}

static const struct format *by_content(const struct source *source, const char *path)
{
    char head[128] = "";
    struct stream stream = source_stream(source, 0);
    if (!source->size) {
        rill_fail(RILL_ERR_FORMAT, "it is empty");
        return NULL;
    }
    if (stream_read(&stream, head, MIN(source->size, sizeof head - 1), "the start"))
        return NULL;
    if (is_safetensors(head, source->size))
        return &safetensors_format;
    if (starts_an_object(head))
        return &json_format;
    for (const struct signature *it = signatures; it < signatures + COUNT_OF(signatures); it++)
        if (!strncmp(head, it->bytes, strlen(it->bytes)))
            return it->format;
    const char *other = source_mistaken_for(head, sizeof head);
    const struct format *format = other ? NULL : path ? by_extension(path) : &proto_format;
    if (other)
        rill_fail(RILL_ERR_UNSUPPORTED, "it is %s", other);
    else if (!format)
        rill_fail(RILL_ERR_FORMAT, "it is not npy, npz, safetensors or JSON, and a TensorProto's "
                                   "name must end in .pb");
    return format;
}

const struct format *format_to_read(size_t number, const struct source *source, const char *path)
{
    const struct format *format = number ? by_number(number) : by_content(source, path);
    return format == &proto_format && is_onnx_tensor(source) ? &onnx_tensor_format : format;
}

static void fail_with_extensions(void)
{
    rill_fail(RILL_ERR_INVALID, "its extension is none of %s", formats[1]->extension);
    for (size_t i = 2; i < COUNT_OF(formats); i++)
        rill_fail(RILL_ERR_INVALID, "%s%s %s", rill_last_error(),
                  i + 1 < COUNT_OF(formats) ? "," : " and", formats[i]->extension);
}

const struct format *format_to_write(size_t number, const char *path)
{
    if (number)
        return by_number(number);
    const struct format *format = by_extension(path);
    if (!format && path)
        fail_with_extensions();
    else if (!format)
        rill_fail(RILL_ERR_INVALID, "the options name no format");
    return format;
}
