/* Updates, and when they work in place. tests/numpy has their values and gradients. */
#include "tests/array.h"

#include <pthread.h>

#define F(op, ...) rill_##op(s, __VA_ARGS__)

static const void *address_of(rill_tensor *t)
{
    rill_storage storage = {sizeof storage};
    OK(rill_storage_of(t, &storage));
    return storage.address;
}

static void replace(rill_tensor **kept, rill_tensor *next)
{
    rill_retain(next);
    rill_release(*kept);
    *kept = next;
}

static rill_tensor *with_row(int how, rill_tensor *x, int64_t row, rill_tensor *values)
{
    return how == 0   ? F(slice_update, x, 0, row, row + 1, 1, values)
           : how == 1 ? F(update_at, x, 0, INDICES(row), values)
                      : F(scatter, x, INDICES(row), values, 0);
}

TEST_EACH(appending_allocates_nothing_of_the_size_of_the_cache, 3, ON_EACH_DEVICE)
{
    enum { ROWS = 1 << 16, BYTES = ROWS * 2 * sizeof(float) };
    start(
        RILL_OPTIONS(.device = test_device, .strict = 1, .allocator = RILL_ALLOCATOR(.track = 1)));
    rill_tensor *cache = rill_retain(F(zeros, RILL_FLOAT32, RILL_SHAPE(ROWS, 2)));
    for (int64_t i = 0; i < 40; i++) {
        replace(&cache, with_row(variant, cache, i, FLOATS(RILL_SHAPE(1, 2), (float)i, -1)));
        if (i % 3) /* so that some are made one after another */
            rill_scope_clear(s);
    }
    rill_scope_clear(s);
    size_t peak;
    OK(rill_eval(cache));
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT_THAT(peak < BYTES + BYTES / 2, "the peak is %zu bytes", peak);
    EXPECT_VALUES(F(narrow, cache, 0, 38, 41), 38, -1, 39, -1, 0, 0);
    EXPECT_VALUES(F(sum, cache, RILL_AXES(0), false), 780, -40);
    rill_release(cache);
}

enum seer { NOBODY, HANDLE, VIEW, HELD_OP, DATUM, ADOPTED, N_SEERS };

TEST_EACH(an_update_overwrites_only_what_nothing_else_can_see, 3 * N_SEERS, ANYWHERE)
{
    static const float own[] = {1, 2, 3, 4};
    enum seer seer = (enum seer)(variant / 3);
    start(NULL);
    rill_scope *outer = s;
    s = rill_scope_inner(outer);
    rill_tensor *x = seer == ADOPTED
                         ? F(adopt, RILL_FLOAT32, RILL_SHAPE(4), own, sizeof own, NULL, NULL)
                         : VECTOR(1, 2, 3, 4);
    const void *before = address_of(x);
    rill_data *datum = seer == DATUM ? rill_data_of(x) : NULL;
    rill_tensor *old = seer == HANDLE    ? rill_retain(x)
                       : seer == VIEW    ? rill_reshape(outer, x, RILL_SHAPE(2, 2))
                       : seer == HELD_OP ? rill_abs(outer, x)
                                         : NULL;
    rill_tensor *y = rill_scope_exit(s, with_row(variant % 3, x, 1, VECTOR(9)));
    s = outer;
    EXPECT_VALUES(y, 1, 9, 3, 4);
    EXPECT((address_of(y) == before) == (seer == NOBODY));
    if (old || datum)
        EXPECT_VALUES(old ? old : F(from_data, datum, RILL_FLOAT32, RILL_SHAPE(4)), 1, 2, 3, 4);
    rill_release(seer == HANDLE ? x : NULL);
    rill_data_release(datum);
}

static void *check_rotated(void *t)
{
    float values[4];
    OK(rill_read(t, values, sizeof values));
    EXPECT(values[0] == 1 && values[1] == 9 && values[2] == 3 && values[3] == 4);
    return NULL;
}

TEST(threads_may_start_one_update_together)
{
    start(NULL);
    for (int i = 0; i < 300; i++) {
        rill_scope *outer = s;
        s = rill_scope_inner(outer);
        rill_tensor *x = VECTOR(1, 2, 3, 4);
        rill_tensor *y = rill_slice_update(outer, x, 0, 1, 2, 1, VECTOR(9));
        rill_scope_free(s);
        s = outer;
        pthread_t other;
        EXPECT(!pthread_create(&other, NULL, check_rotated, y));
        check_rotated(y);
        pthread_join(other, NULL);
        rill_scope_clear(s);
    }
}

TEST_EVERYWHERE(the_last_update_of_a_place_stays)
{
    rill_tensor *rows = F(arange, RILL_INT64, 0, 1000, 1);
    EXPECT_VALUES(F(scatter, INDICES(-1, -1, -1, -1), F(remainder, rows, F(scalar, 3)), rows, 0),
                  999, 997, 998, -1);
    rill_tensor *updates = rill_watch(s, VECTOR(5, 6, 7)), *g;
    OK(rill_grad(s, F(scatter, VECTOR(0, 0), INDICES(1, -1, 0), updates, 0), &updates, 1, &g));
    EXPECT_VALUES(g, 0, 1, 1);
}

TEST_EVERYWHERE(a_start_outside_the_axis_is_an_error)
{
    rill_tensor *x = VECTOR(1, 2, 3);
    FAILS(rill_eval(F(update_at, x, 0, INDICES(2), VECTOR(0, 0))), RILL_ERR_INVALID, "index 3");
    FAILS(rill_eval(F(update_at, x, 0, INDICES(-1), VECTOR(0))), RILL_ERR_INVALID, "index -1");
    FAILS(rill_eval(F(narrow_at, x, 0, F(scalar, -2), 2)), RILL_ERR_INVALID, "narrow_at: index -2");
    FAILS(rill_status_of(F(narrow_at, x, 0, INDICES(0, 1), 1)), RILL_ERR_INVALID, "not one number");
}
