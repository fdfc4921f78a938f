#include "ops/memory_log.h"

#include "ops/tensor.h"

#include <string.h>

const char *tensorflow_name(rill_dtype dtype)
{
    switch (dtype) {
    case RILL_FLOAT16: return "half";
    case RILL_FLOAT32: return "float";
    case RILL_FLOAT64: return "double";
    default: return dtypes[dtype].name;
    }
}

void write_tensor_type(struct text *text, const rill_tensor *t)
{
    text_put(text, "dtype: DT_");
    for (const char *c = tensorflow_name(t->dtype); *c; c++) /* toupper() follows the locale */
        text_repeat(text, (char)(*c >= 'a' ? *c - 'a' + 'A' : *c), 1);
    text_put(text, " shape { ");
    text_shape(text, tensor_shape(t), RILL_SHAPE_PROTO);
    text_put(text, t->rank ? " }" : "}");
}

/* A byte of the name may take four, and the sizes have 18 digits between them beyond one each. */
enum { LONGEST_KERNEL_NAME = 255 };
_Static_assert(4 * (size_t)LONGEST_KERNEL_NAME + MAX_RANK * sizeof "dim { size: 1 }" + 256 <
                   BRIDGE_ORIGIN_SIZE,
               "an origin fits a line of the log");

rill_status storage_describe(rill_data *data, const rill_tensor *t, const char *name)
{
    struct text text = {name};
    text_put(&text, "step_id: ");
    text_signed(&text, t->storage->step);
    text_put(&text, " kernel_name: \"");
    text_escaped(&text, (rill_string){name, strnlen(name, LONGEST_KERNEL_NAME)},
                 ESCAPE_BACKSLASH | ESCAPE_UNSAFE);
    text_put(&text, "\" tensor { ");
    write_tensor_type(&text, t);
    char *origin = text_finish(&text);
    bridge_set_origin(data, origin);
    return origin ? RILL_OK : RILL_ERR_MEMORY;
}

rill_data *storage_label(rill_data *data, const rill_tensor *t, const char *name)
{
    if (!data || !storage_describe(data, t, name))
        return data;
    rill_data_release(data);
    return NULL;
}
