/* Strings, resources and variants. The sanitizers check that what they point to lasts, and no
 * longer. */
#include "tests/array.h"

#define TEXT(literal) ((rill_string){literal, sizeof(literal) - 1})
#define STRINGS(...)                                                                       \
    TENSOR(RILL_STRING, rill_string, RILL_SHAPE(COUNT_OF(((rill_string[]){__VA_ARGS__}))), \
           __VA_ARGS__)

static void expect_joined(rill_tensor *t, const char *expected)
{
    rill_string strings[16];
    char joined[128] = "";
    size_t count = (size_t)rill_dim(t, 0);
    OK(rill_read(t, strings, count * sizeof *strings));
    for (size_t i = 0; i < count; i++)
        snprintf(joined + strlen(joined), sizeof joined - strlen(joined), "%s,",
                 strings[i].length ? strings[i].bytes : "");
    EXPECT_THAT(!strcmp(joined, expected), "%s", joined);
}

TEST_WITH_WORKERS(strings_outlive_their_sources_in_views_and_gathers)
{
    char word[] = "one";
    rill_tensor *a = STRINGS({word, 3}, TEXT("two"), {0}), *b = STRINGS(TEXT("four"));
    word[0] = 'x';
    rill_tensor *all = rill_concat(s, LIST(rill_flip(s, a, RILL_ALL_AXES), b, a), 0);
    rill_tensor *kept[] = {
        rill_take(s, all, INDICES(3, 2, -2), 0),
        rill_where(s, rill_equal(s, a, STRINGS(TEXT("two"))), b, a),
        rill_pad(s, rill_tile(s, b, RILL_SHAPE(2)), RILL_SHAPE(1), RILL_SHAPE(0), RILL_PAD_CONSTANT,
                 0),
        rill_broadcast_to(s, b, RILL_SHAPE(2)),
    };
    static const char *const expected[] = {"four,one,two,", "one,four,,", ",four,four,",
                                           "four,four,"};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        rill_retain(kept[i]);
    rill_scope_clear(s);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        expect_joined(kept[i], expected[i]);
        rill_release(kept[i]);
    }
}

TEST(strings_compare_by_their_bytes_and_do_nothing_else)
{
    start(NULL);
    rill_tensor *x = STRINGS(TEXT("a\0b"), TEXT("a"), TEXT(""));
    EXPECT_VALUES(rill_not_equal(s, x, STRINGS(TEXT("a\0c"), TEXT("a"), {0})), 1, 0, 0);
    EXPECT_VALUES(rill_equal(s, x, rill_zeros(s, RILL_STRING, RILL_SHAPE_SCALAR)), 0, 0, 1);
    FAILS(rill_eval(rill_add(s, x, x)), RILL_ERR_INVALID, "not string");
    FAILS(rill_eval(rill_equal(s, x, rill_scalar(s, 0))), RILL_ERR_INVALID, "string cannot hold");
    FAILS(rill_eval(rill_astype(s, x, RILL_COMPLEX128)), RILL_ERR_INVALID,
          "string cannot become complex128");
    FAILS(rill_eval(rill_bitcast(s, x, RILL_UINT8, RILL_SHAPE(48))), RILL_ERR_INVALID,
          "not string");
    FAILS(rill_eval(rill_bitcast(s, INDICES(1), RILL_RESOURCE, RILL_SHAPE(1))), RILL_ERR_INVALID,
          "not resource");
    FAILS(rill_eval(rill_ones_like(s, x)), RILL_ERR_INVALID, "not string");
    FAILS(rill_eval(STRINGS(TEXT(""), {NULL, 2})), RILL_ERR_INVALID,
          "rill_from: string 1 has a NULL pointer");
    FAILS(rill_eval(STRINGS({"", SIZE_MAX})), RILL_ERR_INVALID, "string 0 is too large");
}

TEST(a_resource_is_copied_whole)
{
    start(NULL);
    int64_t dims[] = {3, 4};
    rill_resource resource = {TEXT("/cpu:0"),
                              TEXT("box"),
                              TEXT("weights"),
                              TEXT("Var"),
                              77,
                              1,
                              (rill_dtype[]){RILL_INT8},
                              (rill_shape[]){{2, dims}}};
    rill_tensor *before =
        TENSOR(RILL_RESOURCE, const rill_resource *, RILL_SHAPE(2), &resource, NULL);
    dims[1] = 5;
    rill_tensor *after = TENSOR(RILL_RESOURCE, const rill_resource *, RILL_SHAPE(2), &resource,
                                &(rill_resource){.hash = 0});
    const rill_resource *copies[2];
    OK(rill_read(rill_flip(s, before, RILL_ALL_AXES), copies, sizeof copies));
    EXPECT(!copies[0] && copies[1]->hash == 77 && copies[1]->shapes->dims[1] == 4 &&
           copies[1]->dtypes[0] == RILL_INT8);
    EXPECT(!strcmp(copies[1]->name.bytes, "weights") && !strcmp(copies[1]->container.bytes, "box"));
    EXPECT_VALUES(rill_equal(s, before, after), 0, 1);
    EXPECT_VALUES(rill_equal(s, before, before), 1, 1);
}

TEST(padding_with_minus_zero_gives_empty_objects)
{
    static const rill_dtype dtypes[] = {RILL_STRING, RILL_RESOURCE, RILL_VARIANT};
    static const char empty[2 * sizeof(rill_variant)];
    start(NULL);
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        char elements[sizeof empty] = "";
        rill_tensor *x = rill_zeros(s, dtypes[i], RILL_SHAPE(1));
        OK(rill_read(rill_pad(s, x, RILL_SHAPE(1), RILL_SHAPE(0), RILL_PAD_CONSTANT, -0.0),
                     elements, 2 * rill_dtype_size(dtypes[i])));
        EXPECT(!memcmp(elements, empty, sizeof empty));
    }
}

/* ---- A variant that holds a C string ---- */

static atomic_int alive;

static void *copy_note(const void *value)
{
    if (!strcmp(value, "secret"))
        return rill_fail(RILL_ERR_IO, "it is locked"), NULL;
    alive++;
    return strdup(value);
}

static void free_note(void *value)
{
    alive--;
    free(value);
}

static bool notes_equal(const void *a, const void *b)
{
    return !strcmp(a, b);
}

static rill_tensor *encode_note(rill_scope *in, const void *value, size_t part)
{
    return part ? NULL
                : rill_from(in, RILL_STRING, RILL_SHAPE_SCALAR,
                            &(rill_string){value, strlen(value)}, sizeof(rill_string));
}

static void *decode_note(rill_tensor *const parts[], size_t n UNUSED)
{
    rill_string text;
    return rill_read(parts[0], &text, sizeof text) ? NULL : copy_note(text.bytes);
}

static const rill_variant_type note = {sizeof note, "note", copy_note,   free_note,
                                       notes_equal, NULL,   encode_note, decode_note};
static const rill_variant_type opaque = {sizeof opaque, "opaque", copy_note, free_note};

#define VARIANTS(...)                                                                         \
    TENSOR(RILL_VARIANT, rill_variant, RILL_SHAPE(COUNT_OF(((rill_variant[]){__VA_ARGS__}))), \
           __VA_ARGS__)

TEST(variants_are_copied_compared_and_freed_by_their_type)
{
    start(RILL_OPTIONS(.workers = 1));
    rill_tensor *x = VARIANTS({&note, "a"}, {NULL, NULL}, {&note, "b"}),
                *sealed = VARIANTS({&opaque, "a"});
    EXPECT_VALUES(rill_equal(s, x, rill_take(s, x, INDICES(0, 1, 0), 0)), 1, 1, 0);
    EXPECT_VALUES(rill_equal(s, x, sealed), 0, 0, 0);
    FAILS(rill_eval(rill_equal(s, sealed, sealed)), RILL_ERR_UNSUPPORTED,
          "equal: variants of type \"opaque\" cannot be compared");
    FAILS(rill_eval(VARIANTS({&note, "a"}, {&note, "secret"})), RILL_ERR_IO,
          "variant 1, a \"note\", was not copied: it is locked");
    FAILS(rill_eval(VARIANTS({&(rill_variant_type){sizeof note, "bare"}, ""})), RILL_ERR_INVALID,
          "`copy`");
    EXPECT_EQ(alive, 3);
    rill_scope_clear(s);
    EXPECT_EQ(alive, 0);
}

static rill_tensor *decoded_again(rill_variant variant)
{
    rill_tensor *parts[4];
    size_t n = 0;
    while ((parts[n] = variant.type->encode(s, variant.value, n)))
        n++;
    return rill_variant_decode(s, variant.type->name, parts, n);
}

TEST(decoding_needs_a_registered_name)
{
    start(NULL);
    rill_variant hello = {&note, "hello"},
                 boxed = {rill_variant_find(rt, "tensorflow::Tensor"), rill_exp(s, VECTOR(0, 1))};
    FAILS(rill_eval(decoded_again(hello)), RILL_ERR_UNSUPPORTED, "no variant type \"note\"");
    OK(rill_variant_register(rt, &note));
    OK(rill_variant_register(rt, &note));
    FAILS(
        rill_variant_register(rt, &(rill_variant_type){sizeof note, "note", copy_note, free_note}),
        RILL_ERR_INVALID, "another type");
    EXPECT_VALUES(rill_equal(s, decoded_again(hello), VARIANTS(hello, boxed)), 1, 0);
    EXPECT_VALUES(
        rill_equal(s, decoded_again(boxed), VARIANTS(hello, boxed, {boxed.type, VECTOR(1, 1)})), 0,
        1, 0);
    FAILS(rill_eval(decoded_again((rill_variant){&note, "secret"})), RILL_ERR_IO,
          "\"note\": it is locked");
    FAILS(rill_eval(rill_variant_decode(s, "note", LIST(VECTOR(1)))), RILL_ERR_INVALID,
          "not one string");
}

TEST(variants_nest_only_so_deep)
{
    start(NULL);
    rill_tensor *x = VECTOR(1);
    for (int depth = 0; depth <= 100; depth++) {
        OK(rill_status_of(x));
        x = VARIANTS({rill_variant_find(rt, "tensorflow::Tensor"), x});
    }
    FAILS(rill_eval(x), RILL_ERR_LIMIT, "nested 100 deep at most");
}
