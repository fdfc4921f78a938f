#include "tests/shell.h"

#include <stdarg.h>
#include <sys/wait.h>

char *out, *errors;

int run(const char *format, ...)
{
    char command[1024], line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(command, sizeof command, format, args);
    va_end(args);
    snprintf(line, sizeof line,
             "PATH=$PWD/examples:$PWD/tools:$PATH; unset RILL_PLUGIN_PATH; cd %s && { %s; } >.out "
             "2>.errors",
             scratch("."), command);
    int status = system(line); /* NOLINT(cert-env33-c) */
    free(out), free(errors);
    out = read_file(scratch(".out")), errors = read_file(scratch(".errors"));
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void copy_samples(const char *pattern)
{
    EXPECT_THAT(run("cp -RL \"$OLDPWD\"/tests/released/%s . && chmod -R u+w .", pattern) == 0, "%s",
                errors);
}
