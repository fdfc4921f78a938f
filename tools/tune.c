/* `rill tune`. A device tunes the shapes that it has run, so a model is run first. */
#include "tools/tune.h"

#include "profiler/escape.h"
#include "tools/model.h"

#include <rill/rill.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SECONDS = 120, MOST_AXES = 16, REPORT_SIZE = 1 << 20 };

const char tune_usage[] =
    "usage: rill tune [MODEL.onnx [FILE]...] [DEVICE] [--seconds N]\n"
    "Find the device's fastest settings for a model, or with none for large products, and store "
    "them.\n"
    "Each FILE has inputs as for `rill run`, in a shape that the model will be given.\n"
    "  --seconds N  search for about this long; 120\n";

struct request {
    const char *device, *model;
    const char **files;
    size_t n_files;
    double seconds;
};

/* ---- Running the model ---- */

/* Ones, which are good indices and masks. An open size is that of one picture or a short text. */
static rill_tensor *made_up(rill_scope *s, const rill_port *port)
{
    enum { SIDE = 224, LENGTH = 128 };
    if (!port->shape || !port->dtype || port->shape->rank > MOST_AXES)
        return rill_error(s, RILL_ERR_INVALID,
                          "the model gives no shape for \"%s\"; name a file of inputs", port->name);
    int64_t dims[MOST_AXES];
    print_escaped(stdout, port->name, "");
    fputs(": [", stdout);
    for (size_t axis = 0; axis < port->shape->rank; axis++) {
        bool is_picture = port->shape->rank == 4;
        int64_t usual = axis == 0 ? 1 : !is_picture ? LENGTH : axis == 1 ? 3 : SIDE;
        dims[axis] = port->shape->dims[axis] < 0 ? usual : port->shape->dims[axis];
        printf("%s%" PRId64, axis ? ", " : "", dims[axis]);
    }
    puts("]");
    return rill_ones(s, port->dtype, (rill_shape){port->shape->rank, dims});
}

/* With inputs from the file, or made up if that is NULL. */
static rill_status run_once(rill_scope *s, rill_program *model, rill_file *file)
{
    size_t n = rill_program_input_count(model), all = n + rill_program_output_count(model);
    rill_tensor **tensors = (rill_tensor **)calloc(all + 1, sizeof(void *));
    if (!tensors)
        return rill_fail(RILL_ERR_MEMORY, "there is no memory");
    for (size_t i = 0; i < n; i++) {
        const rill_port *port = rill_program_input(model, i);
        tensors[i] =
            file ? rill_file_load(s, file, n == 1 && rill_file_count(file) == 1 ? NULL : port->name)
                 : made_up(s, port);
    }
    rill_status status = rill_program_run(s, model, tensors, tensors + n);
    for (size_t i = n; !status && i < all; i++)
        status = rill_eval(tensors[i]);
    free((void *)tensors);
    rill_scope_clear(s);
    return status;
}

static rill_status run_model(rill_device *device, const struct request *request)
{
    rill_runtime *rt = rill_device_runtime(device);
    rill_program *model = rill_onnx_load(rt, request->model, NULL);
    rill_scope *s = model ? rill_scope_new(rt) : NULL;
    rill_status status = s ? rill_scope_set_device(s, device) : RILL_ERR_INVALID;
    if (!status && !request->n_files && (status = run_once(s, model, NULL)))
        rill_fail(status, "with made-up inputs: %s; name a file of real ones", rill_last_error());
    for (size_t i = 0; !status && i < request->n_files; i++) {
        rill_file *file = rill_file_open(request->files[i], NULL);
        status = file ? run_once(s, model, file) : RILL_ERR_IO;
        rill_file_close(file);
    }
    rill_scope_free(s);
    rill_program_free(model);
    return status;
}

/* ---- The command ---- */

/* Without a name: the first GPU, or else the first OpenCL device. */
static const char *device_name(const char *given)
{
    rill_runtime *rt = given ? NULL : rill_runtime_new(RILL_OPTIONS(.device = "cpu", .workers = 1));
    size_t gpus = 0;
    bool has_gpu = rt && !rill_device_count(rt, "gpu", &gpus) && gpus;
    rill_runtime_free(rt);
    return given ? given : has_gpu ? "gpu:0" : "opencl:0";
}

/* It is the runtime's own device, so that the model is loaded for it. */
static rill_status tune(rill_runtime *rt, const char *name, const struct request *request)
{
    static char report[REPORT_SIZE];
    rill_device *device = rill_device_find(rt, name);
    if (!device)
        return RILL_ERR_DEVICE;
    printf("%s: %s\n", rill_device_name(device), rill_device_description(device));
    rill_status status = request->model ? run_model(device, request) : RILL_OK;
    if (status)
        return status;
    printf("searching for about %g s\n", request->seconds);
    fflush(stdout);
    status = rill_device_tune(device, request->seconds, report, sizeof report);
    fputs(report, stdout);
    return status;
}

static int refuse(const char *complaint, const char *word)
{
    fprintf(stderr, "rill: %s \"%s\"; try rill --help\n", complaint, word);
    return 2;
}

/* A device's name has no dot, and a tensor file's has. The files are gathered at the front. */
static int parse(char **arguments, struct request *request)
{
    *request = (struct request){.files = (const char **)arguments, .seconds = DEFAULT_SECONDS};
    for (int i = 0; arguments[i]; i++) {
        const char *word = arguments[i];
        if (!strcmp(word, "--seconds")) {
            char *text = arguments[i + 1] ? arguments[++i] : "", *end;
            request->seconds = strtod(text, &end);
            if (*end || !(request->seconds > 0) || isinf(request->seconds))
                return refuse("--seconds needs a number above 0, not", text);
        } else if (*word != '-' && is_model(word) && !request->model) {
            request->model = word;
        } else if (*word != '-' && strchr(word, '.') && request->model) {
            request->files[request->n_files++] = word;
        } else if (*word != '-' && !request->device) {
            request->device = word;
        } else {
            return refuse("unknown argument", word);
        }
    }
    return 0;
}

int tune_command(char **arguments)
{
    struct request request;
    int complaint = parse(arguments, &request);
    if (complaint)
        return complaint;
    const char *name = device_name(request.device);
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = name));
    bool failed = !rt || tune(rt, name, &request);
    if (failed)
        fprintf(stderr, "rill: %s\n", rill_last_error());
    rill_runtime_free(rt);
    return failed;
}
