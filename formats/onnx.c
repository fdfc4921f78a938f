/* ONNX's TensorProto as a file, such as the inputs and outputs that come with published models. */
#include "base/onnx_tensor.h"
#include "formats/common/format.h"

/* Its second field is a number, the type. TensorFlow's is a message, the shape. */
bool is_onnx_tensor(const struct source *source)
{
    struct wire w;
    struct wire_field field = {wire_open(&w, source)};
    while (wire_next(&w, &field) && field.number == 1)
        continue;
    return field.number == 2 && field.type == WIRE_VARINT;
}

static rill_status open_onnx(rill_file *file)
{
    struct wire w;
    rill_dims dims;
    struct onnx_tensor *t = file->state = alloc_zeroed(1, sizeof *t, "a file");
    if (!t || onnx_tensor_describe(&w, wire_open(&w, &file->source), t, &dims))
        return last_error()->status;
    struct stream stream = source_stream(&file->source, t->name.at);
    char *name = stream_take(&stream, span_size(t->name), "the name");
    struct member *member = name ? file_add(file, *name ? name : NULL) : NULL;
    free(name);
    if (!member || member_set_shape(file, member, dims_shape(&dims)))
        return last_error()->status;
    if ((member->entry.dtype = t->dtype) && !t->is_external)
        return RILL_OK;
    if (t->dtype)
        rill_fail(RILL_ERR_UNSUPPORTED, "its values are in another file");
    else
        rill_fail(RILL_ERR_UNSUPPORTED, "Rill has no dtype for %s", onnx_type_name(t->type));
    return member_refuse(member);
}

static rill_tensor *load(rill_scope *s, rill_file *file, const struct member *member)
{
    struct wire w;
    struct region region = {0};
    struct onnx_filling filling = {&w, file->state, &file->source};
    rill_dtype dtype = member->entry.dtype;
    const rill_string *strings;
    rill_tensor *t = NULL;
    wire_open(&w, &file->source);
    if (dtype != RILL_STRING)
        t = rill_from_callback(s, dtype, member->entry.shape, onnx_tensor_fill, &filling);
    else if ((strings = onnx_tensor_strings(&w, filling.t, &region)))
        t = rill_from(s, dtype, member->entry.shape, strings, filling.t->stored);
    region_free(&region);
    return source_check_unchanged(&file->source) ? NULL : t;
}

const struct format onnx_tensor_format = {
    .name = "ONNX's TensorProto",
    .open = open_onnx,
    .load = load,
    .close = free,
};
