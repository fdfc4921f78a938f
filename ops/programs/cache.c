/* Finding the routine for a run's inputs, or else having it built. */
#include "ops/programs/program.h"
#include "ops/read.h"
#include "ops/record.h"
#include "ops/weak.h"

enum { MOST_BY_VALUE = 16 * MIB };

/* What tells one routine from another. */
struct key {
    uint64_t *words;
    size_t n;
};

/* A weak one is read as float64 or complex128; and then as integers, if those would be rounded. */
static size_t words_of_value(const rill_program *program, rill_tensor *const inputs[], size_t i)
{
    if (!(program->ports[i].flags & RILL_BY_VALUE))
        return 0;
    return CEIL_DIV(tensor_bytes(inputs[i]) * (is_weak(inputs[i]) ? 4 : 1), sizeof(uint64_t));
}

static rill_status read_all(rill_scope *s, rill_tensor *x, uint64_t words[])
{
    return tensor_read(x, words, is_error(x) ? 0 : tensor_bytes(x), s->op);
}

static rill_status read_value(rill_scope *s, rill_tensor *x, size_t index, uint64_t words[],
                              size_t n)
{
    if (tensor_bytes(x) > MOST_BY_VALUE || dtype_is(x->dtype, KIND_OBJECT))
        return refuse(s, "input %zu is taken by value, and %s of shape %s is no plain 16 MiB",
                      index, dtypes[x->dtype].name, SHAPE_OF(x));
    memset(words, 0, n * sizeof *words);
    rill_status status = read_all(s, is_weak(x) ? form_leaf(s, x, 1) : x, words);
    if (status || form_of(x) != FORM_WEAK_LONG_INTEGER)
        return status;
    rill_dtype whole = weak_fits(x, RILL_INT64) ? RILL_INT64 : RILL_UINT64;
    return weak_fits(x, whole) ? read_all(s, build_cast(s, x, whole), words + n / 2) : RILL_OK;
}

static rill_status make_key(rill_scope *s, const rill_program *program, rill_tensor *const inputs[],
                            struct region *region, struct key *key)
{
    key->n = 2;
    for (size_t i = 0; i < program->n_inputs; i++)
        key->n += 1 + inputs[i]->rank + MIN(words_of_value(program, inputs, i), MOST_BY_VALUE);
    uint64_t *next = key->words = region_take(region, key->n * sizeof *next);
    if (!next)
        return RILL_ERR_MEMORY;
    *next++ = (uintptr_t)s->device;
    *next++ = any_is_recorded(inputs, program->n_inputs);
    for (size_t i = 0; i < program->n_inputs; i++) {
        rill_tensor *x = inputs[i];
        *next++ = x->rank << 16 | form_of(x) << 8 | x->dtype;
        for (size_t axis = 0; axis < x->rank; axis++)
            *next++ = (uint64_t)x->dims[axis];
        size_t n = words_of_value(program, inputs, i);
        rill_status status = n ? read_value(s, x, i, next, n) : RILL_OK;
        if (status)
            return status;
        next += n;
    }
    return RILL_OK;
}

/* With a reference. */
static struct routine *find(rill_program *program, struct key key)
{
    size_t size = key.n * sizeof *key.words;
    pthread_mutex_lock(&program->lock);
    program->has_run = true;
    struct routine **link = &program->routines, *found;
    while ((found = *link) && (found->key_size != size || memcmp(found->key, key.words, size) != 0))
        link = &found->next;
    if (found) {
        *link = found->next;
        found->next = program->routines;
        program->routines = found;
        detail_retain(&found->detail);
    }
    pthread_mutex_unlock(&program->lock);
    if (!found || routine_is_sound(found))
        return found;
    routine_release(found);
    return NULL;
}

/* It replaces any that has the same key, since that one is unsound. */
static void insert(rill_program *program, struct routine *routine)
{
    struct routine *dropped = NULL, *old;
    size_t count = 1;
    pthread_mutex_lock(&program->lock);
    for (struct routine **link = &program->routines; (old = *link);) {
        bool is_same =
            old->key_size == routine->key_size && !memcmp(old->key, routine->key, old->key_size);
        if (is_same || ++count > program->options.plans) {
            *link = old->next;
            old->next = dropped;
            dropped = old;
        } else {
            link = &old->next;
        }
    }
    routine->next = program->routines;
    program->routines = (struct routine *)detail_retain(&routine->detail);
    pthread_mutex_unlock(&program->lock);
    for (; (old = dropped); routine_release(old))
        dropped = old->next;
}

struct request {
    rill_program *program;
    const rill_scope *s;
    rill_tensor *const *inputs;
    struct key key;
    struct routine *routine;
    struct failure *failure;
};

static void build_in_turn(void *context)
{
    struct request *r = context;
    rill_program *program = r->program;
    if ((r->routine = find(program, r->key)))
        return;
    struct compiling how = {program->options.name, r->s->device, program->skipped_passes};
    r->routine = routine_build(program, r->s, r->inputs, r->key.words,
                               r->key.n * sizeof *r->key.words, &how);
    if (r->routine)
        insert(program, r->routine);
    else
        r->failure = failure_from_last_error();
}

static rill_status check_is_not_building(rill_scope *s, const rill_program *program)
{
    for (const struct build *build = s->build; build; build = build->outer)
        if (build->program == program)
            return refuse(s, "%s runs itself", program->options.name);
    return RILL_OK;
}

static rill_status check_demands(rill_scope *s, const struct routine *routine,
                                 rill_tensor *const inputs[])
{
    for (size_t i = 0; i < routine->n_inputs; i++)
        for (uint64_t rest = routine->inputs[i].demands; rest; rest &= rest - 1)
            if (weak_check(s, inputs[i], (rill_dtype)__builtin_ctzll(rest)))
                return RILL_ERR_INVALID;
    return RILL_OK;
}

struct routine *program_routine(rill_scope *s, rill_program *program, rill_tensor *const inputs[])
{
    uint64_t memory[128];
    struct region region = {(char *)memory, sizeof memory};
    struct request r = {program, s, inputs};
    if (!make_key(s, program, inputs, &region, &r.key) && !(r.routine = find(program, r.key)) &&
        !check_is_not_building(s, program) &&
        !bridge_take_turn(program->roster->turn, "plan", build_in_turn, &r) && r.failure) {
        failure_report(r.failure);
        failure_release(r.failure);
    }
    region_free(&region);
    if (!r.routine || !check_demands(s, r.routine, inputs))
        return r.routine;
    routine_release(r.routine);
    return NULL;
}
