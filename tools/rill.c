/* The rill command. */
#include "profiler/report.h"
#include "tools/check.h"
#include "tools/files.h"
#include "tools/run/run.h"
#include "tools/tune.h"

#include <rill/rill.h>

#include <limits.h>
#include <stdio.h>
#include <string.h>

static int fail(void)
{
    fprintf(stderr, "rill: %s\n", rill_last_error());
    return 1;
}

/* Having no OpenCL is not an error: the line says what to install. */
static void list_kind(rill_runtime *rt, const char *kind)
{
    size_t count = 0;
    if (rill_device_count(rt, kind, &count))
        printf("%-9s %s\n", kind, rill_last_error());
    for (size_t i = 0; i < count; i++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "%s:%zu", kind, i);
        const rill_device *device = rill_device_find(rt, name);
        printf("%-9s %s\n", name, device ? rill_device_description(device) : rill_last_error());
    }
}

static int list_devices(char **kinds)
{
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = "cpu"));
    if (!rt)
        return fail();
    printf("%-9s %s\n", "machine", rill_runtime_description(rt));
    printf("%-9s %s\n", "cpu", rill_device_description(rill_device_find(rt, "cpu")));
    if (!*kinds)
        list_kind(rt, "opencl");
    for (; *kinds; kinds++)
        list_kind(rt, *kinds);
    return rill_runtime_free(rt) ? fail() : 0;
}

static int print_version(void)
{
    printf("rill %s\n", rill_version());
    return 0;
}

static int print_help(void);

static const struct command {
    const char *name, *summary;
    int (*run)(void);
    int (*run_with)(char **arguments); /* instead, for a command that takes some */
    const char *usage;                 /* if there is more to say than the summary */
} commands[] = {
    {"run", "MODEL FILE... --output DIR: run an ONNX model on each file", .run_with = run_command,
     run_usage},
    {"failures", "DIR|STATE: list the files of a run, or the items of a batch, that have failed",
     .run_with = failures_command, failures_usage},
    {"devices", "[PLUGIN...]: list the topology, the CPU and OpenCL's or those plugins' devices",
     .run_with = list_devices},
    {"check", "[DEVICE]: compare its kernels with the CPU's", .run_with = check_command,
     check_usage},
    {"tune", "[MODEL.onnx [FILE]...] [DEVICE]: find and store a device's fastest settings",
     .run_with = tune_command, tune_usage},
    {"show", "FILE [NAME]: list a file's tensors, show one, or describe an ONNX model",
     .run_with = show_command, show_usage},
    {"convert", "IN OUT [NAME]: save them in the format of OUT's extension",
     .run_with = convert_command, convert_usage},
    {"report",
     "TRACE... [--json] [--layers] [--compare OTHER] [--dot FILE] [--html FILE]: explain a run",
     .run_with = report_command},
    {"--version", "print the version", print_version},
    {"--help", "print this", print_help},
    {NULL, NULL, NULL},
};

static int print_help(void)
{
    puts("usage: rill COMMAND\n");
    for (const struct command *command = commands; command->name; command++)
        printf("  %-10s %s\n", command->name, command->summary);
    puts("\n`rill COMMAND --help` and `man rill` say more.");
    return 0;
}

int main(int argc, char **argv)
{
    const struct command *command = commands;
    while (argc > 1 && command->name && strcmp(command->name, argv[1]) != 0)
        command++;
    if (argc == 3 && command->name && !strcmp(argv[2], "--help"))
        return (command->usage ? fputs(command->usage, stdout)
                               : printf("rill %s  %s\n", command->name, command->summary)) < 0;
    if (argc < 2 || !command->name || (argc > 2 && !command->run_with)) {
        if (argc < 2)
            fputs("rill: no command given; try rill --help\n", stderr);
        else
            fprintf(stderr, "rill: unknown %s \"%s\"; try rill --help\n",
                    command->name ? "argument" : "command", argv[command->name ? 2 : 1]);
        return 2;
    }
    int status = command->run_with ? command->run_with(argv + 2) : command->run();
    if (fflush(stdout) || ferror(stdout)) {
        perror("rill: cannot write the output");
        return 1;
    }
    return status;
}
