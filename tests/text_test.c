/* Tensors as text. The expected summaries are TensorFlow 2.19's, and the descriptions follow Swift
 * for TensorFlow's. */
#include "tests/test.h"

#include "base/float8.h"
#include "base/half.h"
#include "base/status.h"
#include "ops/text/element.h"

#include <fenv.h>
#include <float.h>
#include <jansson.h>
#include <locale.h>

#define CLASSIC(t, max) rill_summarize(t, max, RILL_SUMMARY_CLASSIC)
#define EDGES(t, max) rill_summarize(t, max, RILL_SUMMARY_EDGES)
#define ONE_LINE(t) rill_describe(t, RILL_DESCRIBE_OPTIONS(.one_line = 1))
#define STRING(literal) ((rill_string){literal, sizeof(literal) - 1})
#define VECTOR(dtype, type, ...)                                                  \
    rill_from(s, dtype, RILL_SHAPE(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), \
              (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define SHOWS(text, expected) shows(text, expected, __LINE__)
#define MILLION (INT64_C(1) << 20)

static void shows(char *text, const char *expected, int line)
{
    if (!text || strcmp(text, expected) != 0)
        test_fail(__FILE__, line, "got\n%s\nand not\n%s", text ? text : rill_last_error(),
                  expected);
    free(text);
}

static rill_tensor *counting(rill_shape shape)
{
    double count = (double)rill_shape_count(shape);
    return rill_reshape(s, rill_arange(s, RILL_INT32, 0, count, 1), shape);
}

static rill_tensor *ones(rill_shape shape)
{
    return rill_full(s, RILL_FLOAT32, shape, 1);
}

/* ---- Descriptions ---- */

TEST(descriptions_align_and_wrap)
{
    start(NULL);
    SHOWS(rill_describe(rill_scalar(s, -3.14), NULL), "-3.14");
    SHOWS(rill_describe(VECTOR(RILL_FLOAT32, float, 1, -2, 3, 4), NULL),
          "[ 1.0, -2.0,  3.0,  4.0]");
    rill_tensor *t = VECTOR(RILL_FLOAT32, float, 1.1621541F, -0.39326498F, -1.5391855F, -1.11794F);
    SHOWS(rill_describe(rill_reshape(s, t, RILL_SHAPE(2, 2)), NULL),
          "[[  1.1621541, -0.39326498],\n [ -1.5391855,    -1.11794]]");
    SHOWS(rill_describe(ones(RILL_SHAPE(5)), RILL_DESCRIBE_OPTIONS(.line_width = 6)),
          "[1.0, 1.0,\n 1.0, 1.0,\n 1.0]");
    SHOWS(rill_describe(ones(RILL_SHAPE(1, 2)), RILL_DESCRIBE_OPTIONS(.line_width = 1)),
          "[[1.0,\n  1.0]]");
    SHOWS(rill_describe(counting(RILL_SHAPE(2, 2, 2)), NULL),
          "[[[0, 1],\n  [2, 3]],\n\n [[4, 5],\n  [6, 7]]]");
    SHOWS(ONE_LINE(ones(RILL_SHAPE(2, 2, 2))),
          "[[[1.0, 1.0], [1.0, 1.0]], [[1.0, 1.0], [1.0, 1.0]]]");
    SHOWS(rill_describe(counting(RILL_SHAPE(0)), NULL), "[]");
    SHOWS(rill_describe(ones(RILL_SHAPE(2, 0, 3)), NULL), "[[],\n\n []]");
}

TEST(descriptions_summarise)
{
    start(NULL);
    const rill_describe_options *brief = RILL_DESCRIBE_OPTIONS(.edge_count = 1, .summarize = 1);
    SHOWS(rill_describe(ones(RILL_SHAPE(1001)), NULL), "[1.0, 1.0, 1.0, ..., 1.0, 1.0, 1.0]");
    char *whole = rill_describe(ones(RILL_SHAPE(1000)), NULL);
    EXPECT(whole && !strstr(whole, "..."));
    free(whole);
    SHOWS(rill_describe(ones(RILL_SHAPE(50, 2)), brief), "[[1.0, 1.0],\n ...,\n [1.0, 1.0]]");
    SHOWS(rill_describe(counting(RILL_SHAPE(3, 1, 4)), brief),
          "[[[ 0, ...,  3]],\n\n ...,\n\n [[ 8, ..., 11]]]");
    SHOWS(rill_describe(counting(RILL_SHAPE(3)),
                        RILL_DESCRIBE_OPTIONS(.edge_count = SIZE_MAX, .summarize = 1)),
          "[0, 1, 2]");
    static float values[5000];
    values[4321] = -0.00012345678F; /* hidden, and in a later piece */
    SHOWS(rill_describe(rill_from(s, RILL_FLOAT32, RILL_SHAPE(5000), values, sizeof values), brief),
          "[           0.0, ...,            0.0]");
}

TEST(descriptions_show_every_dtype)
{
    start(NULL);
    for (rill_dtype dtype = RILL_FLOAT32; dtype <= RILL_UINT4; dtype++) {
        if (rill_isdtype(dtype, RILL_KIND_OBJECT))
            continue;
        SHOWS(ONE_LINE(rill_full(s, dtype, RILL_SHAPE(1), 1)),
              dtype == RILL_BOOL                                        ? "[true]"
              : rill_isdtype(dtype, RILL_KIND_COMPLEX)                  ? "[1.0+0.0j]"
              : rill_isdtype(dtype, RILL_KIND_FLOAT | RILL_KIND_FLOAT8) ? "[1.0]"
                                                                        : "[1]");
    }
    SHOWS(ONE_LINE(VECTOR(RILL_BOOL, uint8_t, 0, 2)), "[false, true]");
    SHOWS(ONE_LINE(VECTOR(RILL_INT64, int64_t, INT64_MIN, -1)), "[-9223372036854775808, -1]");
    SHOWS(ONE_LINE(VECTOR(RILL_UINT64, uint64_t, UINT64_MAX)), "[18446744073709551615]");
    SHOWS(ONE_LINE(VECTOR(RILL_QINT32, int32_t, INT32_MIN)), "[-2147483648]");
    SHOWS(ONE_LINE(VECTOR(RILL_INT4, uint8_t, 0x0d, 0xf7, 0x18)), "[-3, 7, -8]");
    SHOWS(ONE_LINE(VECTOR(RILL_UINT4, uint8_t, 0xff, 0x10)), "[15, 0]");
    SHOWS(ONE_LINE(VECTOR(RILL_FLOAT32, float, -0.0F, -INFINITY, -NAN, 1e-4F, 1e-5F, 0x1p24F,
                          16777218.0F, FLT_MAX, 0x1p-149F)),
          "[-0.0, -inf, nan, 0.0001, 1e-05, 16777216.0, 1.6777218e+07, 3.4028235e+38, 1e-45]");
    SHOWS(ONE_LINE(VECTOR(RILL_FLOAT64, double, 0.1, 0x1p53, 1e16, 1e23, DBL_MAX, 0x1p-1074)),
          "[0.1, 9007199254740992.0, 1e+16, 1e+23, 1.7976931348623157e+308, 5e-324]");
    SHOWS(ONE_LINE(VECTOR(RILL_FLOAT16, uint16_t, 0x2e66, 0x7bff, 1)), "[0.1, 65500.0, 6e-08]");
    SHOWS(ONE_LINE(VECTOR(RILL_BFLOAT16, uint16_t, 0x3dcd, 0x4049, 1)), "[0.1, 3.14, 9e-41]");
    SHOWS(ONE_LINE(VECTOR(RILL_FLOAT8_E4M3FN, uint8_t, 0x1d, 0x7e, 0xff)), "[0.1, 450.0, nan]");
    SHOWS(ONE_LINE(VECTOR(RILL_FLOAT8_E5M2FNUZ, uint8_t, 0x80, 0xc0)), "[nan, -1.0]");
    float parts[] = {1.5F, -0.0F, 0.1F, NAN};
    SHOWS(ONE_LINE(rill_from(s, RILL_COMPLEX64, RILL_SHAPE(2), parts, sizeof parts)),
          "[1.5-0.0j, 0.1+nanj]");
    rill_tensor *reduced = rill_to_reduced_precision(s, VECTOR(RILL_FLOAT32, float, 0.1F, 2));
    SHOWS(ONE_LINE(rill_flip(s, reduced, RILL_ALL_AXES)), "[2.0, 0.100097656]");
    SHOWS(ONE_LINE(rill_to_reduced_precision(s, ones(RILL_SHAPE(2)))), "[1.0, 1.0]");
}

static uint64_t parsed(rill_dtype dtype, const char *text)
{
    uint64_t bits;
    double value = strtod(text, NULL);
    memcpy(&bits, &value, sizeof bits);
    return dtype == RILL_FLOAT64    ? bits
           : dtype == RILL_FLOAT32  ? bits_of(strtof(text, NULL))
           : dtype == RILL_FLOAT16  ? half_from_double(value)
           : dtype == RILL_BFLOAT16 ? bfloat_from_double(value)
                                    : float8_from_double(dtype, value);
}

static int significant_digits(const char *text)
{
    int count = 0, last = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        last = *text > '0' ? count : last;
    }
    return last;
}

/* Its bound must hold too, or a hidden element could be wider than the columns. */
static void expect_shortest(rill_dtype dtype, uint64_t bits)
{
    rill_tensor *t = rill_from(s, dtype, RILL_SHAPE_SCALAR, &bits, rill_dtype_size(dtype));
    char *text = rill_describe(t, NULL), shorter[32];
    int digits = significant_digits(text);
    EXPECT_THAT(!strcmp(text, "nan") || parsed(dtype, text) == bits, "%s changes", text);
    if (!strchr(text, 'n') && digits > 1) {
        double value;
        OK(rill_item(t, &value));
        snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
        EXPECT_THAT(parsed(dtype, shorter) != bits, "%s is shorter than %s", shorter, text);
    }
    EXPECT_THAT(strlen(text) <= element_width_bound(dtype, &bits), "%s passes its bound", text);
    free(text);
    rill_scope_clear(s);
}

TEST(floats_have_the_fewest_digits_that_round_trip)
{
    start(RILL_OPTIONS(.workers = 1));
    uint64_t seed = 1;
    for (rill_dtype dtype = RILL_FLOAT32; dtype <= RILL_UINT4; dtype++) {
        size_t size = rill_dtype_size(dtype);
        if (!rill_isdtype(dtype, RILL_KIND_FLOAT | RILL_KIND_FLOAT8))
            continue;
        bool all = size == 1 || (size == 2 && test_full);
        for (uint64_t i = 0; i < (all ? 1U << 8 * size : 4000); i++)
            expect_shortest(dtype, all ? i : random_next(&seed) >> (64 - 8 * size));
    }
}

/* ---- Objects ---- */

static void *copy_text(const void *value)
{
    return strdup(value);
}

static char *print_text(const void *value)
{
    if (*(const char *)value)
        return strdup(value);
    rill_fail(RILL_ERR_IO, "it is blank");
    return NULL;
}

TEST(objects_are_safe_for_a_terminal)
{
    start(NULL);
    SHOWS(ONE_LINE(VECTOR(RILL_STRING, rill_string, STRING("a\0\33[m\177"), STRING("\"'\\\n"),
                          STRING("\302\233\302\240"), STRING("\377\300\200\355\240\200\342\202"))),
          "[\"a\\000\\033[m\\177\", \"\\\"'\\\\\\n\", \"\\302\\233\302\240\", "
          "\"\\377\\300\\200\\355\\240\\200\\342\\202\"]");
    SHOWS(rill_describe(VECTOR(RILL_STRING, rill_string, STRING("é😀"), STRING("abc")), NULL),
          "[ \"é😀\", \"abc\"]");
    SHOWS(ONE_LINE(rill_zeros(s, RILL_STRING, RILL_SHAPE(2))), "[\"\", \"\"]");
    SHOWS(ONE_LINE(VECTOR(RILL_RESOURCE, const rill_resource *,
                          &(rill_resource){.name = STRING("\33")})),
          "[<ResourceHandle(name=\"\\033\", device=\"\", container=\"\", type=\"\", "
          "dtype and shapes : \"[  ]\")>]");
    static const rill_variant_type loud = {sizeof loud, "loud", copy_text, free,
                                           .print = print_text},
                                   mute = {sizeof mute, "mute", copy_text, free};
    SHOWS(ONE_LINE(VECTOR(RILL_VARIANT, rill_variant, {&loud, "\a!"}, {&mute, "x"}, {0})),
          "[<\\007!>, <mute>, <[empty]>]");
    REFUSED(ONE_LINE(VECTOR(RILL_VARIANT, rill_variant, {&loud, ""})),
            "rill_describe: a \"loud\" was not printed: it is blank");
}

TEST(summaries_show_objects)
{
    start(NULL);
    rill_tensor *strings = VECTOR(RILL_STRING, rill_string, STRING("a\0b"), STRING(""),
                                  STRING("q\"'\\\n\t"), STRING("\377\376"));
    SHOWS(CLASSIC(strings, -1), "a\\000b  q\\\"\\'\\\\\\n\\t \377\376");
    SHOWS(EDGES(strings, 1), "[\"a\\000b\" ... \"\377\376\"]");
    rill_resource weights = {STRING("cpu"),
                             STRING("box"),
                             STRING("weights"),
                             STRING("Var"),
                             .count = 1,
                             &(rill_dtype){RILL_FLOAT32},
                             (rill_shape[]){RILL_SHAPE(3)}};
    SHOWS(EDGES(VECTOR(RILL_RESOURCE, const rill_resource *, &weights, NULL), 1),
          "[<ResourceHandle(name=\"weights\", device=\"cpu\", container=\"box\", type=\"Var\", "
          "dtype and shapes : \"[ DType enum: 1, Shape: [3] ]\")>...]");
    rill_variant boxed = {rill_variant_find(rt, "tensorflow::Tensor"),
                          VECTOR(RILL_INT32, int32_t, 94, 35)};
    SHOWS(rill_debug_string(VECTOR(RILL_VARIANT, rill_variant, boxed, {0}), 3),
          "Tensor<type: variant shape: [2] values: <Tensor<type: int32 shape: [2] values: 94 35>> "
          "<[empty]>>");
}

/* ---- Summaries ---- */

TEST(summaries_match_tensorflow)
{
    start(NULL);
    rill_tensor *t = counting(RILL_SHAPE(4, 3));
    SHOWS(CLASSIC(t, 4), "[0 1 2][3...]...");
    SHOWS(CLASSIC(t, -1), "[0 1 2][3 4 5][6 7 8][9 10 11]");
    SHOWS(CLASSIC(t, 0), "...");
    SHOWS(CLASSIC(counting(RILL_SHAPE(1, 2, 1, 2)), 3), "[[[0 1]][[2...]]]...");
    SHOWS(CLASSIC(counting(RILL_SHAPE(5)), 2), "0 1...");
    SHOWS(EDGES(t, 1), "[[0 ... 2]\n ...\n [9 ... 11]]");
    SHOWS(EDGES(t, INT64_MAX), "[[0 1 2]\n [3 4 5]\n [6 7 8]\n [9 10 11]]");
    SHOWS(EDGES(counting(RILL_SHAPE(2, 1, 2)), -1), "[[[0 1]]\n\n [[2 3]]]");
    SHOWS(EDGES(rill_scalar(s, 1.5), 2), "1.5");
    SHOWS(CLASSIC(counting(RILL_SHAPE(2, 0, 3)), 7), "");
    SHOWS(EDGES(counting(RILL_SHAPE(2, 0, 3)), 2), "[\n\n ...]");
    SHOWS(EDGES(counting(RILL_SHAPE(0, 2)), 2), "[]");
    SHOWS(EDGES(rill_zeros(s, RILL_BOOL, RILL_SHAPE(0)), 2), "");
    SHOWS(rill_debug_string(rill_astype(s, t, RILL_FLOAT32), 3),
          "Tensor<type: float shape: [4,3] values: [0 1 2]...>");
    SHOWS(rill_debug_string(rill_astype(s, t, RILL_FLOAT16), 0), "Tensor<type: half shape: [4,3]>");
    SHOWS(rill_debug_string(VECTOR(RILL_FLOAT64, double, 0.1, DBL_MAX, 0x1p-1074), 3),
          "Tensor<type: double shape: [3] values: 0.1 1.7976931348623157e+308 "
          "4.94065645841247e-324>");
    SHOWS(CLASSIC(VECTOR(RILL_FLOAT32, float, -0.0F, 0.1F, FLT_MAX, 0x1p-149F, -NAN, INFINITY), 7),
          "-0 0.1 3.40282347e+38 1.4013e-45 -nan inf");
    SHOWS(CLASSIC(VECTOR(RILL_FLOAT16, uint16_t, 0x2e66, 0x7bff), 7), "0.0999755859 65504");
    SHOWS(CLASSIC(VECTOR(RILL_BOOL, uint8_t, 0, 2), 7), "0 1");
    const rill_dtype omitted[] = {
        RILL_COMPLEX64,       RILL_COMPLEX128,         RILL_QINT32,
        RILL_FLOAT8_E4M3FNUZ, RILL_FLOAT8_E4M3B11FNUZ, RILL_FLOAT8_E5M2FNUZ};
    for (size_t i = 0; i < COUNT_OF(omitted); i++) {
        SHOWS(CLASSIC(rill_zeros(s, omitted[i], RILL_SHAPE(2, 2)), 7), "? ? ? ?");
        SHOWS(EDGES(rill_zeros(s, omitted[i], RILL_SHAPE(2, 2)), 2), "[? ?...]");
    }
}

/* ---- Views, sizes and surroundings ---- */

static void expect_same(char *text, char *expected)
{
    SHOWS(text, expected);
    free(expected);
}

TEST(a_view_shows_as_its_copy_does)
{
    start(NULL);
    uint64_t seed = 2;
    for (int round = 0; round < 300; round++, rill_scope_clear(s)) {
        int64_t stored[3], dims[3];
        int32_t values[5 * 5 * 5];
        for (size_t i = 0; i < 3; i++) {
            dims[i] = 1 + (int64_t)random_below(&seed, 5);
            stored[i] = random_below(&seed, 2) ? dims[i] : 1;
        }
        rill_tensor *view =
            rill_broadcast_to(s, counting((rill_shape){3, stored}), (rill_shape){3, dims});
        view = rill_matrix_transpose(s, rill_flip(s, view, RILL_AXES(round % 3)));
        size_t count = (size_t)rill_shape_count(rill_shape_of(view));
        OK(rill_read(view, values, count * sizeof *values));
        rill_tensor *copy =
            rill_from(s, RILL_INT32, rill_shape_of(view), values, count * sizeof *values);
        int64_t max = (int64_t)random_below(&seed, count + 2);
        const rill_describe_options *brief = RILL_DESCRIBE_OPTIONS(.edge_count = 1, .summarize = 1);
        expect_same(CLASSIC(view, max), CLASSIC(copy, max));
        expect_same(EDGES(view, max % 4), EDGES(copy, max % 4));
        expect_same(rill_describe(view, brief), rill_describe(copy, brief));
    }
}

TEST(huge_tensors_are_summarised_or_refused)
{
    start(RILL_OPTIONS(.memory = MIB));
    rill_tensor *row = VECTOR(RILL_INT32, int32_t, 1, -1234567890, 3);
    rill_tensor *t = rill_broadcast_to(s, row, RILL_SHAPE(MILLION * MILLION, 3));
    SHOWS(CLASSIC(t, 4), "[1 -1234567890 3][1...]...");
    SHOWS(EDGES(t, 1), "[[1 ... 3]\n ...\n [1 ... 3]]");
    SHOWS(rill_describe(t, RILL_DESCRIBE_OPTIONS(.edge_count = 1, .summarize = 1)),
          "[[          1, ...,           3],\n ...,\n [          1, ...,           3]]");
    SHOWS(rill_describe(ones(RILL_SHAPE(INT64_C(1) << 58)), NULL),
          "[1.0, 1.0, 1.0, ..., 1.0, 1.0, 1.0]");

    /* The second would fit if its elements were short, and the third has only brackets. */
    rill_tensor *too_long[] = {t, rill_narrow(s, t, 0, 0, 80 * MILLION),
                               ones(RILL_SHAPE(MILLION * MILLION, 0))};
    double before = peak_memory_mib();
    for (size_t i = 0; i < COUNT_OF(too_long); i++)
        REFUSED(ONE_LINE(too_long[i]), "rill_describe: the text would pass the limit of 1 GiB");
    for (size_t i = 0; i < 2; i++) {
        REFUSED(CLASSIC(too_long[i], -1), "limit of 1 GiB");
        REFUSED(EDGES(too_long[i], -1), "limit of 1 GiB");
        REFUSED(rill_debug_string(too_long[i], -1), "limit of 1 GiB");
    }
    EXPECT_EQ(last_error()->status, RILL_ERR_LIMIT);
    EXPECT(peak_memory_mib() < before + 100);
}

TEST(the_highest_rank_is_shown)
{
    start(NULL);
    rill_dims dims = {0};
    OK(rill_dims_fit(&dims, RILL_MAX_RANK, RILL_FIT_PADDED));
    rill_tensor *t = counting(rill_dims_shape(&dims));
    char expected[2 * RILL_MAX_RANK + 2] = {[RILL_MAX_RANK] = '0'};
    memset(expected, '[', RILL_MAX_RANK);
    memset(expected + RILL_MAX_RANK + 1, ']', RILL_MAX_RANK);
    SHOWS(rill_describe(t, NULL), expected);
    SHOWS(EDGES(t, 2), expected);
    expected[2 * RILL_MAX_RANK] = '\0';
    SHOWS(CLASSIC(t, 7), expected + 1);
    for (size_t i = 0; i < 58; i++)
        dims.at[i] = 2;
    char *text = CLASSIC(rill_broadcast_to(s, t, rill_dims_shape(&dims)), 3);
    EXPECT_TEXT(text, "]]]...");
    free(text);
    REFUSED(rill_describe(ones(rill_dims_shape(&dims)), NULL), "limit of 1 GiB");
}

static void expect_values_from(const char *device)
{
    start(RILL_OPTIONS(.device = device, .strict = 1));
    rill_tensor *t = rill_flip(s, VECTOR(RILL_FLOAT32, float, 1, 2, 3), RILL_ALL_AXES);
    SHOWS(rill_describe(t, NULL), "[3.0, 2.0, 1.0]");
    SHOWS(EDGES(t, 1), "[3 ... 1]");
    SHOWS(CLASSIC(rill_full(s, RILL_FLOAT8_E5M2, RILL_SHAPE(2), 0.5), -1), "0.5 0.5");
    SHOWS(ONE_LINE(VECTOR(RILL_STRING, rill_string, STRING("a"))), "[\"a\"]");
}

TEST(a_device_needs_no_kernels_to_be_shown)
{
    expect_values_from("test:0");
}

TEST_IF(what_a_device_computed_is_shown, ON_EACH_DEVICE)
{
    expect_values_from(test_device);
    rill_tensor *t = VECTOR(RILL_FLOAT32, float, 1, 2);
    SHOWS(ONE_LINE(rill_add(s, t, t)), "[2.0, 4.0]");
}

/* A system need not have such a locale, so this compiles one. */
static void use_a_decimal_comma(void)
{
    static const char charmap[] = "CHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n";
    static const char source[] = "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\n"
                                 "grouping -1\nEND LC_NUMERIC\n";
    write_file(scratch("charmap"), charmap, strlen(charmap));
    write_file(scratch("source"), source, strlen(source));
    char command[400];
    snprintf(command, sizeof command,
             "cd %s && localedef -c -f ./charmap -i ./source ./comma 2>log", scratch(""));
    EXPECT(system(command) >= 0); /* NOLINT(cert-env33-c): it warns of the missing categories */
    setenv("LOCPATH", scratch(""), 1);
    EXPECT(setlocale(LC_NUMERIC, "comma"));
}

TEST_IF(text_ignores_the_locale_and_the_rounding_mode, NOT_SANITIZED)
{
    start(NULL);
    rill_tensor *t = VECTOR(RILL_FLOAT32, float, 0.1F, 1.23456791F, 0x1p-149F);
    use_a_decimal_comma();
    const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        fesetround(modes[i]);
        SHOWS(ONE_LINE(t), "[0.1, 1.2345679, 1e-45]");
        SHOWS(CLASSIC(t, -1), "0.1 1.23456788 1.4013e-45");
        SHOWS(rill_pending_text(rill_scalar(s, 0.1)),
              "IR {\n  %0 = float32[] full(), value=0.1, ROOT=0\n}");
        EXPECT(fegetround() == modes[i] && *localeconv()->decimal_point == ',');
    }
    setlocale(LC_NUMERIC, "C");
}

TEST(mistakes_give_no_text)
{
    start(NULL);
    rill_tensor *t = ones(RILL_SHAPE(2)), *error = rill_error(s, RILL_ERR_IO, "the first cause");
    REFUSED(rill_describe(NULL, NULL), "rill_describe: a handle is NULL");
    REFUSED(CLASSIC(NULL, 1), "rill_summarize: a handle is NULL");
    REFUSED(rill_annotations(NULL), "rill_annotations: a handle is NULL");
    REFUSED(rill_describe(error, NULL), "the first cause");
    REFUSED(rill_debug_string(error, 0), "the first cause");
    REFUSED(rill_pending_text(error), "the first cause");
    REFUSED(rill_summarize(t, 1, 2), "2 is not a style");
    REFUSED(rill_describe(t, RILL_DESCRIBE_OPTIONS(.summarize = 2)), "summarize is 2");
    REFUSED(rill_describe(t, &(rill_describe_options){0}), "rill_describe_options.size is 0");
    FAILS(rill_status_of(rill_annotate(s, t, NULL)), RILL_ERR_INVALID, "the label is NULL");

    rill_data *data = fresh(8);
    OK(SUBMIT(group, go_wrong, NULL, {data, RILL_WRITE}));
    REFUSED(CLASSIC(rill_from_data(s, data, RILL_INT64, RILL_SHAPE(1)), 1), "the disk is on fire");
    FAILS(rill_wait(group), RILL_ERR_IO, "");
    rill_retain(t);
    stop();
    REFUSED(rill_describe(t, NULL), "the runtime has been freed");
    rill_release(t);
}

/* ---- Held-back ops and labels ---- */

TEST(pending_ops_and_labels_are_listed)
{
    start(NULL);
    rill_tensor *x = rill_annotate(s, VECTOR(RILL_FLOAT32, float, 1, 2), "in");
    rill_tensor *y = rill_annotate(s, rill_add(s, x, rill_scalar(s, 0.5)), "two\nlines");
    y = rill_multiply(s, y, x);
    SHOWS(rill_pending_text(y), "IR {\n"
                                "  %0 = float32[2] data(), label=in\n"
                                "  %1 = float32[] full(), value=0.5\n"
                                "  %2 = float32[2] add(%0, %1)\n"
                                "  %3 = float32[2] identity(%2), label=two\\nlines\n"
                                "  %4 = float32[2] multiply(%3, %0), ROOT=0\n}");
    SHOWS(rill_annotations(y), "{\n  shape=[2] in\n  shape=[2] two\\nlines\n}");
    SHOWS(ONE_LINE(y), "[1.5, 5.0]");
    SHOWS(rill_pending_text(y), "IR {\n  %0 = float32[2] data(), ROOT=0\n}");
    SHOWS(rill_annotations(y), "{\n}");
}

TEST(a_label_passes_the_gradient_on)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, VECTOR(RILL_FLOAT32, float, 1, 2)), *gradient;
    OK(rill_grad(s, rill_multiply(s, rill_annotate(s, x, "x"), x), &x, 1, &gradient));
    SHOWS(ONE_LINE(gradient), "[2.0, 4.0]");
}

TEST(any_label_reaches_the_trace_as_json)
{
    char long_label[1001] = "";
    for (size_t i = 0; i + 1 < sizeof long_label; i++)
        long_label[i] = "é"[i % 2];
    const char *const labels[][2] = {{"a\"b\\c\n\33", "a\"b\\c\n\33"},
                                     {"bad\377\342\202", "bad\357\277\275"},
                                     {"%s%n😀", "%s%n😀"},
                                     {long_label, "éééééééé"}};
    start(RILL_OPTIONS(.trace = scratch("trace.json")));
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        OK(rill_eval(rill_annotate(s, rill_exp(s, VECTOR(RILL_FLOAT32, float, 1)), labels[i][0])));
    stop();
    json_error_t error;
    json_t *trace = json_load_file(scratch("trace.json"), 0, &error);
    EXPECT_THAT(trace, "line %d: %s", error.line, error.text);
    const json_t *events = json_object_get(trace, "traceEvents");
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        size_t found = 0;
        for (size_t j = 0; j < json_array_size(events); j++) {
            const char *name =
                json_string_value(json_object_get(json_array_get(events, j), "name"));
            found += name && strstr(name, labels[i][1]);
        }
        EXPECT_THAT(found == 1, "label %zu is in %zu spans", i, found);
    }
    json_decref(trace);
}
