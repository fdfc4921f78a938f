#include "tools/model.h"

#include "profiler/escape.h"
#include "profiler/layout.h"
#include "profiler/units.h"

#include <inttypes.h>
#include <rill/rill.h>
#include <string.h>

bool is_model(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, ".onnx");
}

static void print_values(const char *label, const rill_onnx_value values[], size_t n)
{
    for (size_t i = 0; i < n; i++) {
        labelled(stdout, i ? "" : label);
        print_escaped(stdout, values[i].name, "");
        fputs(": ", stdout);
        print_escaped(stdout, values[i].type, "");
        putchar('\n');
    }
}

static void print_ops(const rill_onnx_info *info)
{
    struct paragraph p = labelled(stdout, "ops");
    size_t nodes = 0;
    for (size_t i = 0; i < info->n_ops; i++)
        nodes += info->ops[i].count;
    PHRASE(&p, "%s nodes%s", COUNT(nodes), nodes ? ":" : "");
    for (size_t i = 0; i < info->n_ops; i++) {
        char phrase[256];
        snprintf(phrase, sizeof phrase, "%s %.200s%s", COUNT(info->ops[i].count), info->ops[i].name,
                 i + 1 < info->n_ops ? "," : "");
        add_words(&p, phrase);
    }
    putchar('\n');
}

int show_model(const char *path)
{
    rill_onnx_info *info = rill_onnx_inspect(path, NULL);
    if (!info) {
        fprintf(stderr, "rill: %s\n", rill_last_error());
        return 1;
    }
    labelled(stdout, "model");
    printf("opset %" PRId64 "%s", info->opset, *info->producer ? ", from " : "");
    print_escaped(stdout, info->producer, "");
    putchar('\n');
    print_values("inputs", info->inputs, info->n_inputs);
    print_values("outputs", info->outputs, info->n_outputs);
    print_ops(info);
    labelled(stdout, "size");
    printf("%s weights in %s%s\n", COUNT(info->weights), BYTES((double)info->weight_bytes),
           info->n_files ? ", with external data" : "");
    puts(info->n_unsupported ? "\nRill cannot run it, because it lacks:" : "\nRill can run it.");
    for (size_t i = 0; i < info->n_unsupported; i++) {
        fputs("  ", stdout);
        print_escaped(stdout, info->unsupported[i], "");
        putchar('\n');
    }
    rill_onnx_info_free(info);
    return 0;
}
