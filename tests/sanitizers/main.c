/* usage: user LIST [CASE [SIZE]]. With no case, it prints their names. */
#include "user.h"

#include <string.h>

rill_runtime *rt;
rill_group *group;
rill_scope *s;
size_t size;

_Noreturn void give_up(const char *file, int line, const char *text)
{
    fprintf(stderr, "%s:%d: expected %s; last error: %s\n", file, line, text, rill_last_error());
    exit(2);
}

rill_status increment(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers;
    ++*(long *)arg;
    return RILL_OK;
}

void zero(void *value, size_t bytes, void *context)
{
    (void)context;
    memset(value, 0, bytes);
}

void add(void *into, const void *from, size_t bytes, void *context)
{
    (void)context;
    for (size_t i = 0; i < bytes / sizeof(long); i++)
        ((long *)into)[i] += ((const long *)from)[i];
}

static void stop(void)
{
    rill_scope_free(s);
    OK(rill_group_free(group));
    OK(rill_runtime_free(rt));
}

void restart(const rill_options *options)
{
    stop();
    EXPECT(rt = rill_runtime_new(options));
    EXPECT(group = rill_group_new(rt));
    EXPECT(s = rill_scope_new(rt));
}

int main(int argc, char **argv)
{
    EXPECT(argc > 1);
    const struct example *example = !strcmp(argv[1], "correct")    ? correct
                                    : !strcmp(argv[1], "races")    ? races
                                    : !strcmp(argv[1], "overruns") ? overruns
                                                                   : stale_uses;
    for (; example->name && (argc == 2 || strcmp(argv[2], example->name) != 0); example++)
        if (argc == 2)
            puts(example->name);
    if (argc == 2)
        return 0;
    EXPECT(example->name);
    size = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    restart(NULL);
    example->run();
    stop();
    return 0;
}
