/* Notation for programs whose `build` may run on any thread, and so cannot use the test's scope. */
#ifndef TESTS_BUILDING_H
#define TESTS_BUILDING_H

#include "tests/array.h"

/* An op in the test's scope, and one in `scope`. */
#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define G(op, ...) rill_##op(scope, __VA_ARGS__)
#define IN(...) ((rill_tensor *[]){__VA_ARGS__})

#define BUILD(name)                                                                         \
    static void name##_body(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[], \
                            void *context);                                                 \
    static rill_status name(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[], \
                            void *context)                                                  \
    {                                                                                       \
        name##_body(scope, in, out, context);                                               \
        return RILL_OK;                                                                     \
    }                                                                                       \
    static void name##_body(rill_scope *scope UNUSED, rill_tensor *const in[] UNUSED,       \
                            rill_tensor *out[] UNUSED, void *context UNUSED)

/* The first output of a program that has at most four. */
static inline rill_tensor *first_output(rill_scope *scope, rill_program *program,
                                        rill_tensor *const in[])
{
    rill_tensor *outputs[4] = {0};
    rill_program_run(scope, program, in, outputs);
    return *outputs;
}

static inline size_t bytes_in_use(void)
{
    size_t bytes;
    OK(rill_allocator_usage(rt, &bytes, NULL));
    return bytes;
}

#define TRACKED(...) start(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(.track = 1), __VA_ARGS__))

#endif
