/* A user's program, of which `check` runs one case at a time under each sanitizer. */
#ifndef TESTS_SANITIZERS_USER_H
#define TESTS_SANITIZERS_USER_H

#include <rill/rill.h>
#include <stdio.h>
#include <stdlib.h>

/* Each list ends in a row of zeros. */
struct example {
    const char *name;
    void (*run)(void);
};

#define EXAMPLE(function)   \
    {                       \
#function, function \
    }
extern const struct example correct[], races[], overruns[], stale_uses[];

/* These last for one case. */
extern rill_runtime *rt;
extern rill_group *group;
extern rill_scope *s;
extern size_t size; /* of the datum that a faulty case misuses */

#define EXPECT(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define OK(call) EXPECT((call) == RILL_OK)
_Noreturn void give_up(const char *file, int line, const char *text);

#define USES(data, mode) .access = &(rill_access){data, mode}, .n_access = 1
#define SUBMIT(group, ...) OK(rill_submit(group, RILL_TASK(__VA_ARGS__)))

/* Adds 1 to the long at `arg`. */
rill_task_fn increment;

/* Longs, which add up. */
rill_identity_fn zero;
rill_combine_fn add;

/* Replace `rt` and the rest by ones with these options. */
void restart(const rill_options *options);

#endif
