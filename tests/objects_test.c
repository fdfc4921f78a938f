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

/* ---- Long loops and chains ---- */

static atomic_int live_numbers, most_numbers;

static void *copy_number(const void *value)
{
    int live = atomic_fetch_add(&live_numbers, 1) + 1, *copy = malloc(sizeof *copy);
    atomic_store(&most_numbers, MAX(atomic_load(&most_numbers), live));
    *copy = *(const int *)value;
    return copy;
}

static void free_number(void *value)
{
    atomic_fetch_sub(&live_numbers, 1);
    free(value);
}

static const rill_variant_type number_type = {sizeof number_type, "number", copy_number,
                                              free_number};

static rill_tensor *one_variant(const rill_variant_type *type, const void *value)
{
    return rill_from(s, RILL_VARIANT, RILL_SHAPE(1), &(rill_variant){type, value},
                     sizeof(rill_variant));
}

/* Keep only `next`, in place of `last`. */
static rill_tensor *step_to(rill_tensor *next, rill_tensor *last)
{
    rill_retain(next);
    rill_release(last);
    rill_scope_clear(s);
    return next;
}

static rill_tensor *slid(rill_tensor *window, rill_tensor *newest)
{
    return step_to(rill_concat(s, LIST(rill_narrow(s, window, 0, 1, 4), newest), 0), window);
}

/* In quadratic time this would take minutes. */
TEST(a_sliding_window_of_strings_takes_linear_time)
{
    start(NULL);
    rill_tensor *window = rill_retain(rill_zeros(s, RILL_STRING, RILL_SHAPE(4)));
    for (int i = 0; i < 60000; i++) {
        char text[16];
        rill_string word = {text, (size_t)snprintf(text, sizeof text, "%d", i)};
        window = slid(window, rill_from(s, RILL_STRING, RILL_SHAPE(1), &word, sizeof word));
    }
    rill_string words[4];
    OK(rill_read(window, words, sizeof words));
    EXPECT(!strcmp(words[0].bytes, "59996") && !strcmp(words[3].bytes, "59999"));
    rill_release(window);
}

TEST_EACH(a_loop_of_joins_lets_go_of_old_objects, 2, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *window = rill_retain(rill_zeros(s, RILL_VARIANT, RILL_SHAPE(4)));
    for (int i = 0; i < 200; i++) {
        rill_tensor *newest = one_variant(&number_type, &i);
        rill_tensor *here = rill_equal(s, INDICES(0, 1, 2, 3), rill_scalar(s, i % 4));
        window =
            variant ? step_to(rill_where(s, here, newest, window), window) : slid(window, newest);
        OK(rill_eval(window));
    }
    rill_variant kept[4];
    OK(rill_read(window, kept, sizeof kept));
    for (int i = 0; i < 4; i++)
        EXPECT_EQ(*(const int *)kept[i].value, 196 + i);
    EXPECT(most_numbers < 60);
    rill_release(window);
}

static atomic_int links_freed;

static void *retain_link(const void *value)
{
    return rill_retain((rill_tensor *)value);
}

static void release_link(void *value)
{
    links_freed++;
    rill_release(value);
}

static void release_datum(void *data)
{
    links_freed++;
    rill_data_release(data);
}

static void free_scope(void *scope)
{
    links_freed++;
    rill_scope_free(scope);
}

enum { LINKS = 100000 };
static const float nought;

TEST_EACH(a_long_chain_of_tensors_is_freed_without_recursion, 2, ANYWHERE)
{
    static const rill_variant_type link_type = {sizeof link_type, "link", retain_link,
                                                release_link};
    start(NULL);
    rill_tensor *last = rill_retain(rill_scalar(s, 0));
    for (int i = 0; i < LINKS; i++)
        last = step_to(variant ? one_variant(&link_type, last)
                               : rill_adopt(s, RILL_FLOAT32, RILL_SHAPE_SCALAR, &nought,
                                            sizeof nought, release_link, rill_retain(last)),
                       last);
    rill_release(last);
    EXPECT_EQ(links_freed, LINKS);
}

TEST(a_long_chain_of_scopes_or_data_is_freed_without_recursion)
{
    start(NULL);
    rill_scope *scope = NULL;
    rill_data *data = NULL;
    for (int i = 0; i < LINKS; i++) {
        rill_scope *before = scope;
        rill_adopt(scope = rill_scope_new(rt), RILL_FLOAT32, RILL_SHAPE_SCALAR, &nought,
                   sizeof nought, free_scope, before);
        data = rill_data_adopt(rt, NULL, 0, release_datum, data);
    }
    rill_scope_free(scope);
    rill_data_release(data);
    EXPECT_EQ(links_freed, 2 * LINKS);
}
