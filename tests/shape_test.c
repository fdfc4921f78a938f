/* Shapes on their own: questions, edits and text. */
#include "tests/test.h"

#define BIG (INT64_C(1) << 62)
#define EXPECT_DIMS(dims, ...) \
    EXPECT(rill_shape_equal(rill_dims_shape(&(dims)), RILL_SHAPE(__VA_ARGS__)))

static rill_dims dims_of(rill_shape shape)
{
    rill_dims dims = {0};
    OK(rill_dims_append(&dims, shape));
    return dims;
}

static void expect_text(char *text, const char *expected)
{
    EXPECT_THAT(text && !strcmp(text, expected), "%s is not %s", text ? text : rill_last_error(),
                expected);
    free(text);
}

TEST(a_valid_shape_has_a_count)
{
    static const int64_t zeros[RILL_MAX_RANK + 1];
    EXPECT_EQ(rill_shape_count(RILL_SHAPE_SCALAR), 1);
    EXPECT_EQ(rill_shape_count(RILL_SHAPE(2, 3, 4)), 24);
    EXPECT_EQ(rill_shape_count(RILL_SHAPE(INT64_MAX, 1)), INT64_MAX);
    EXPECT_EQ(rill_shape_count(RILL_SHAPE(0, BIG, BIG)), 0);
    EXPECT_EQ(rill_shape_count((rill_shape){RILL_MAX_RANK, zeros}), 0);
    REFUSED(rill_shape_count(RILL_SHAPE(BIG, 2, 0)) + 1, "rill_shape_count: the product");
    REFUSED(rill_shape_count(RILL_SHAPE(0, -3)) + 1, "negative size -3 at axis 1");
    REFUSED(rill_shape_count((rill_shape){RILL_MAX_RANK + 1, zeros}) + 1, "255 axes");
    REFUSED(rill_shape_count((rill_shape){2, NULL}) + 1, "NULL");
}

TEST(shapes_are_compared)
{
    rill_shape shape = RILL_SHAPE(2, 3);
    EXPECT(rill_shape_equal(shape, RILL_SHAPE(2, 3)) && !rill_shape_equal(shape, RILL_SHAPE(3, 2)));
    EXPECT(!rill_shape_equal(RILL_SHAPE(1), RILL_SHAPE_SCALAR));
    EXPECT(rill_shape_starts_with(shape, shape) && rill_shape_starts_with(shape, RILL_SHAPE(2)));
    EXPECT(rill_shape_starts_with(shape, RILL_SHAPE_SCALAR));
    EXPECT(rill_shape_starts_with(RILL_SHAPE_SCALAR, RILL_SHAPE_SCALAR));
    EXPECT(!rill_shape_starts_with(shape, RILL_SHAPE(3)));
    EXPECT(!rill_shape_starts_with(shape, RILL_SHAPE(2, 3, 1)));
    REFUSED(rill_shape_equal(shape, (rill_shape){2, NULL}), "NULL");
    REFUSED(rill_shape_starts_with((rill_shape){2, NULL}, shape), "NULL");
}

TEST(shapes_have_classes)
{
    const struct {
        rill_shape shape;
        const char *classes;
    } cases[] = {{RILL_SHAPE_SCALAR, "1000011"},
                 {RILL_SHAPE(1), "0101011"},
                 {RILL_SHAPE(0), "0101001"},
                 {RILL_SHAPE(1, 1), "0011100"},
                 {RILL_SHAPE(2, 3, 4), "0001100"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (int wanted = RILL_CLASS_SCALAR; wanted <= RILL_CLASS_LEGACY_VECTOR; wanted++)
            EXPECT_EQ(rill_shape_is(cases[i].shape, wanted), cases[i].classes[wanted] == '1');
    REFUSED(rill_shape_is(RILL_SHAPE(1), 7), "7 is not a class");
    REFUSED(rill_shape_is((rill_shape){1, NULL}, RILL_CLASS_LEGACY_SCALAR), "NULL");
}

TEST(dims_are_edited)
{
    rill_dims dims = {0};
    EXPECT(rill_shape_is(rill_dims_shape(&dims), RILL_CLASS_SCALAR));
    OK(rill_dims_insert(&dims, dims.rank, 3));
    OK(rill_dims_insert(&dims, 0, 2));
    OK(rill_dims_append(&dims, RILL_SHAPE(4, 5)));
    OK(rill_dims_set(&dims, 3, 6));
    OK(rill_dims_remove(&dims, 1));
    EXPECT_DIMS(dims, 2, 4, 6);
    OK(rill_dims_append(&dims, rill_dims_shape(&dims)));
    OK(rill_dims_append(&dims, (rill_shape){2, dims.at + 1}));
    EXPECT_DIMS(dims, 2, 4, 6, 2, 4, 6, 4, 6);
}

TEST(a_failed_edit_changes_nothing)
{
    rill_dims dims = dims_of(RILL_SHAPE(0, BIG, 4)), before = dims;
    FAILS(rill_dims_insert(&dims, 4, 1), RILL_ERR_INVALID, "rill_dims_insert: index 4");
    FAILS(rill_dims_set(&dims, 3, 1), RILL_ERR_INVALID, "rill_dims_set: index 3");
    FAILS(rill_dims_remove(&dims, SIZE_MAX), RILL_ERR_INVALID, "[0, 4611686018427387904, 4]");
    FAILS(rill_dims_set(&dims, 1, -7), RILL_ERR_INVALID, "negative size -7");
    FAILS(rill_dims_append(&dims, RILL_SHAPE(1, -1)), RILL_ERR_INVALID, "rill_dims_append");
    FAILS(rill_dims_append(&dims, (rill_shape){1, NULL}), RILL_ERR_INVALID, "NULL");
    FAILS(rill_dims_remove(&dims, 0), RILL_ERR_LIMIT, "rill_dims_remove: the product");
    FAILS(rill_dims_set(&dims, 0, 1), RILL_ERR_LIMIT, "2^63 - 1");
    FAILS(rill_dims_fit(&dims, 2, RILL_FIT_TRAILING), RILL_ERR_LIMIT, "rill_dims_fit");
    FAILS(rill_dims_fit(&dims, 4, RILL_FIT_EXACT), RILL_ERR_INVALID, "does not fit 4 axes");
    FAILS(rill_dims_fit(&dims, 2, RILL_FIT_EXACT), RILL_ERR_INVALID, "does not fit 2 axes");
    FAILS(rill_dims_fit(&dims, 2, RILL_FIT_PADDED), RILL_ERR_INVALID, "does not fit 2 axes");
    FAILS(rill_dims_fit(&dims, 0, RILL_FIT_LEADING), RILL_ERR_INVALID, "does not fit 0 axes");
    FAILS(rill_dims_fit(&dims, 255, RILL_FIT_PADDED), RILL_ERR_LIMIT, "255 axes");
    FAILS(rill_dims_fit(&dims, 3, 4), RILL_ERR_INVALID, "4 is not a way");
    EXPECT(!memcmp(&dims, &before, sizeof dims));

    OK(rill_dims_fit(&dims, RILL_MAX_RANK, RILL_FIT_PADDED));
    FAILS(rill_dims_insert(&dims, 0, 1), RILL_ERR_LIMIT, "255 axes");
    FAILS(rill_dims_append(&dims, rill_dims_shape(&dims)), RILL_ERR_LIMIT, "508 axes");
    EXPECT_EQ(dims.rank, RILL_MAX_RANK);
    dims.rank = 1000;
    FAILS(rill_dims_remove(&dims, 0), RILL_ERR_LIMIT, "1000 axes");
    FAILS(rill_dims_append(NULL, RILL_SHAPE(1)), RILL_ERR_INVALID, "NULL");
    FAILS(rill_dims_fit(NULL, 1, RILL_FIT_EXACT), RILL_ERR_INVALID, "NULL");
}

TEST(dims_are_fitted_to_a_rank)
{
    const struct {
        rill_shape from, to;
        rill_fit how;
    } cases[] = {
        {RILL_SHAPE(2, 3), RILL_SHAPE(2, 3), RILL_FIT_EXACT},
        {RILL_SHAPE(2, 3), RILL_SHAPE(2, 3, 1, 1), RILL_FIT_PADDED},
        {RILL_SHAPE(2, 3), RILL_SHAPE(1, 1, 2, 3), RILL_FIT_LEADING},
        {RILL_SHAPE(2, 3), RILL_SHAPE(2, 3, 1), RILL_FIT_TRAILING},
        {RILL_SHAPE(2, 3, 4, 5), RILL_SHAPE(24, 5), RILL_FIT_LEADING},
        {RILL_SHAPE(2, 3, 4, 5), RILL_SHAPE(2, 60), RILL_FIT_TRAILING},
        {RILL_SHAPE(2, 3), RILL_SHAPE(6), RILL_FIT_TRAILING},
        {RILL_SHAPE(0, BIG, 4, 0), RILL_SHAPE(0, 0), RILL_FIT_TRAILING},
        {RILL_SHAPE(1, 1), RILL_SHAPE_SCALAR, RILL_FIT_LEADING},
        {RILL_SHAPE_SCALAR, RILL_SHAPE(1, 1), RILL_FIT_LEADING},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rill_dims dims = dims_of(cases[i].from);
        OK(rill_dims_fit(&dims, cases[i].to.rank, cases[i].how));
        EXPECT_THAT(rill_shape_equal(rill_dims_shape(&dims), cases[i].to), "case %zu", i);
    }
}

TEST(shapes_become_text)
{
    rill_shape shapes[] = {RILL_SHAPE(2, 3), RILL_SHAPE_SCALAR, RILL_SHAPE(-1)};
    expect_text(rill_shape_text(shapes[0], RILL_SHAPE_SPACED), "[2, 3]");
    expect_text(rill_shape_text(shapes[0], RILL_SHAPE_COMPACT), "[2,3]");
    expect_text(rill_shape_text(shapes[0], RILL_SHAPE_PROTO), "dim { size: 2 } dim { size: 3 }");
    expect_text(rill_shape_text(shapes[1], RILL_SHAPE_COMPACT), "[]");
    expect_text(rill_shape_text(shapes[1], RILL_SHAPE_PROTO), "");
    expect_text(rill_shape_text(RILL_SHAPE(INT64_MAX), RILL_SHAPE_SPACED), "[9223372036854775807]");
    expect_text(rill_shapes_text(shapes, 2, RILL_SHAPE_COMPACT), "[[2,3], []]");
    expect_text(rill_shapes_text(NULL, 0, RILL_SHAPE_COMPACT), "[]");
    REFUSED(rill_shapes_text(shapes, 3, RILL_SHAPE_COMPACT), "rill_shapes_text: shape [-1]");
    REFUSED(rill_shapes_text(NULL, 1, RILL_SHAPE_COMPACT), "NULL");
    REFUSED(rill_shape_text(shapes[0], 3), "3 is not a style");

    rill_dims dims = {0};
    OK(rill_dims_fit(&dims, RILL_MAX_RANK, RILL_FIT_PADDED));
    char *text = rill_shape_text(rill_dims_shape(&dims), RILL_SHAPE_SPACED);
    EXPECT_EQ(strlen(text), 3 * RILL_MAX_RANK);
    free(text);
}
