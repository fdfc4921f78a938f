/* Continues a text with a decoder, by always taking its likeliest token.
 *
 * The cache of keys and values is made once, as long as it will ever be, and is given up to each
 * run, which writes into it. The mask has that length too, and says how much is in use. So no shape
 * changes from token to token, and nothing is planned or copied again.
 */
#include "bpe.h"
#include "cli.h"
#include "json_file.h"

#include <limits.h>
#include <rill/rill.h>

static const char usage[] =
    "[OPTION]... FOLDER TEXT\n"
    "Print what follows TEXT. FOLDER is a model from the builder of onnxruntime-genai.\n"
    "  --tokens N      the most to add; 64\n"
    "  --ids           print each token's number, and not its text\n"
    "  --device NAME   such as cpu or gpu:0\n";

struct decoder {
    rill_program *model;
    rill_scope *s;
    size_t n_inputs, n_outputs;
    rill_tensor **inputs, **outputs; /* between runs, the inputs that are caches are retained */
    int64_t capacity, used;
};

static bool starts_with(const char *name, const char *start)
{
    return !strncmp(name, start, strlen(start));
}

static void make_caches(struct decoder *d, int64_t head_size)
{
    for (size_t i = 0; i < d->n_inputs; i++) {
        const rill_port *port = rill_program_input(d->model, i);
        if (!starts_with(port->name, "past"))
            continue;
        if (!port->shape || port->shape->rank != 4)
            errx(1, "the model's %s should have 4 axes", port->name);
        rill_shape shape = RILL_SHAPE(1, port->shape->dims[1], d->capacity, head_size);
        d->inputs[i] = rill_retain(rill_zeros(d->s, port->dtype, shape));
    }
}

static void set_inputs(struct decoder *d, const int64_t tokens[], int64_t n)
{
    rill_scope *s = d->s;
    rill_tensor *places = rill_expand_dims(s, rill_arange(s, RILL_INT64, 0, d->capacity, 1), 0);
    for (size_t i = 0; i < d->n_inputs; i++) {
        const char *name = rill_program_input_name(d->model, i);
        if (!strcmp(name, "input_ids"))
            d->inputs[i] =
                rill_from(s, RILL_INT64, RILL_SHAPE(1, n), tokens, (size_t)n * sizeof *tokens);
        else if (!strcmp(name, "position_ids"))
            d->inputs[i] = rill_narrow(s, places, 1, d->used, d->used + n);
        else if (!strcmp(name, "attention_mask"))
            d->inputs[i] =
                rill_astype(s, rill_less(s, places, rill_scalar(s, d->used + n)), RILL_INT64);
        else if (!starts_with(name, "past"))
            errx(1, "the model has an unknown input, %s", name);
    }
}

/* The outputs are the logits, and then the caches in the order of the inputs. */
static int64_t next_token(struct decoder *d, const int64_t tokens[], int64_t n)
{
    int64_t best;
    set_inputs(d, tokens, n);
    cli_check(rill_program_run(d->s, d->model, d->inputs, d->outputs));
    for (size_t i = 0, cache = 1; i < d->n_inputs; i++) {
        if (!starts_with(rill_program_input_name(d->model, i), "past"))
            continue;
        if (cache == d->n_outputs || rill_dim(d->outputs[cache], 2) != d->capacity)
            errx(1, "the model does not keep its cache in place, as GroupQueryAttention does");
        rill_release(d->inputs[i]);
        d->inputs[i] = rill_retain(d->outputs[cache++]);
    }
    cli_check(rill_item_int64(rill_argmax(d->s, rill_select(d->s, d->outputs[0], 1, -1), -1, false),
                              &best));
    rill_scope_clear(d->s);
    d->used += n;
    return best;
}

/* The configuration has one such token, or a list. */
static bool is_last(const json_t *ends, int64_t token)
{
    for (size_t i = 0; i < json_array_size(ends); i++)
        if (json_integer_value(json_array_get(ends, i)) == token)
            return true;
    return json_is_integer(ends) && json_integer_value(ends) == token;
}

static const char *within(const char *folder, const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

int main(int argc, char **argv)
{
    const char *device = NULL;
    size_t most = 64, n;
    bool prints_ids = false;
    const struct cli_option options[] = {
        {"tokens", .count = &most}, {"ids", .flag = &prints_ids}, {"device", &device}, {0}};
    int first = cli_parse(argc, argv, usage, options);
    if (argc - first != 2 || !*argv[first + 1])
        errx(2, "it needs a folder and a text; try --help");
    json_t *config = json_file_read(within(argv[first], "genai_config.json"), 0), *ends;
    json_int_t head_size, context;
    if (json_unpack(config, "{s{so sI s{sI}}}", "model", "eos_token_id", &ends, "context_length",
                    &context, "decoder", "head_size", &head_size))
        errx(1, "genai_config.json lacks eos_token_id, context_length or head_size");
    struct bpe *bpe = bpe_read(within(argv[first], "tokenizer.json"));
    int64_t *prompt = bpe_encode(bpe, argv[first + 1], &n);
    if (most > (size_t)context || n > (size_t)context - most)
        errx(1, "%zu tokens and %zu more would pass the model's limit, %lld", n, most, context);

    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = device));
    struct decoder d = {rt ? rill_onnx_load(rt, within(argv[first], "model.onnx"),
                                            RILL_ONNX_OPTIONS(.given_up = "past*"))
                           : NULL};
    if (!d.model || !(d.s = rill_scope_new(rt)))
        errx(1, "%s", rill_last_error());
    d.n_inputs = rill_program_input_count(d.model);
    d.n_outputs = rill_program_output_count(d.model);
    d.capacity = (int64_t)(n + most);
    if (!(d.inputs = calloc(d.n_inputs + d.n_outputs + 1, sizeof(void *))))
        errx(1, "out of memory");
    d.outputs = d.inputs + d.n_inputs;
    make_caches(&d, head_size);

    for (int64_t token = next_token(&d, prompt, (int64_t)n); !is_last(ends, token);
         token = next_token(&d, &token, 1)) {
        if (prints_ids)
            printf("%lld ", (long long)token);
        else
            bpe_print(bpe, token, stdout);
        if (fflush(stdout) || !--most)
            break;
    }
    for (size_t i = 0; i < d.n_inputs; i++)
        if (starts_with(rill_program_input_name(d.model, i), "past"))
            rill_release(d.inputs[i]);
    free(d.inputs);
    free(prompt);
    bpe_free(bpe);
    json_decref(config);
    rill_scope_free(d.s);
    rill_program_free(d.model);
    cli_check(rill_runtime_free(rt));
    return putchar('\n') == EOF || fflush(stdout);
}
