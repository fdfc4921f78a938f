/* A libFuzzer target for ONNX models. With RUNS_MODELS, one that loads is run on small inputs. */
#include <rill/rill.h>

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { MOST_PORTS = 32, MOST_ELEMENTS = 4096 };

static void check_message(void)
{
    for (const char *c = rill_last_error(); *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            abort();
}

/* Small numbers from the model's own bytes, so that they vary with it. */
static rill_tensor *input_for(rill_scope *s, const rill_port *port, const uint8_t **next,
                              const uint8_t *end)
{
    rill_dims dims = {port->shape ? port->shape->rank : 1};
    int8_t values[MOST_ELEMENTS];
    for (size_t i = 0; i < dims.rank; i++)
        dims.at[i] = port->shape && port->shape->dims[i] >= 0 ? port->shape->dims[i] : 2;
    int64_t count = rill_shape_count(rill_dims_shape(&dims));
    if (count < 0 || count > MOST_ELEMENTS)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        values[i] = (int8_t)(*next < end ? (*(*next)++ & 7) - 2 : 1);
    rill_tensor *x = rill_from(s, RILL_INT8, rill_dims_shape(&dims), values, (size_t)count);
    return rill_astype(s, x, port->dtype ? port->dtype : RILL_FLOAT32);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static rill_runtime *rt;
    rt =
        rt ? rt : rill_runtime_new(RILL_OPTIONS(.workers = 1, .device = "cpu", .memory = 64 << 20));
    rill_program *model = rill_onnx_load_memory(
        rt, bytes, size, RILL_ONNX_OPTIONS(.independent_rows = size % 8 == 0));
    size_t n_inputs = rill_program_input_count(model), n_outputs = rill_program_output_count(model);
    if (!model)
        check_message();
    if (RUNS_MODELS && model && n_inputs <= MOST_PORTS && n_outputs <= MOST_PORTS) {
        rill_scope *s = rill_scope_new(rt);
        rill_tensor *inputs[MOST_PORTS], *outputs[MOST_PORTS];
        const uint8_t *next = bytes;
        for (size_t i = 0; i < n_inputs; i++)
            inputs[i] = input_for(s, rill_program_input(model, i), &next, bytes + size);
        rill_program_run(s, model, inputs, outputs);
        for (size_t i = 0; i < n_outputs; i++)
            rill_eval(outputs[i]);
        rill_scope_free(s);
    }
    rill_program_free(model);
    return 0;
}
