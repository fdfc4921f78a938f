/* Files that are damaged, foreign or too large, and saves that are refused. */
#include "tests/stored.h"

#include <unistd.h>
#include <zlib.h>

static rill_string saved(const struct way *way, rill_tensor *t)
{
    void *bytes;
    size_t size;
    OK(rill_save_memory(&(rill_named_tensor){"t", t}, 1, &way->options, &bytes, &size));
    return (rill_string){bytes, size};
}

static rill_tensor *sample_for(const struct way *way, size_t which, uint64_t *seed)
{
    static const rill_dtype dtypes[] = {RILL_FLOAT32, RILL_INT16, RILL_STRING, RILL_VARIANT,
                                        RILL_RESOURCE};
    size_t format = way->options.format;
    size_t held = format == RILL_FORMAT_TENSORPROTO ? 5 : format == RILL_FORMAT_SAFETENSORS ? 2 : 3;
    return which < held ? random_tensor(dtypes[which], RILL_SHAPE(2, 3), seed, true) : NULL;
}

static bool is_refusal(rill_status status)
{
    return status == RILL_ERR_FORMAT || status == RILL_ERR_UNSUPPORTED || status == RILL_ERR_LIMIT;
}

TEST_EACH(truncation_at_every_byte_is_refused, N_WAYS, ANYWHERE)
{
    start(NULL);
    const struct way *way = &ways[variant];
    char name[32];
    snprintf(name, sizeof name, "cut%s", way->extension);
    uint64_t seed = 1;
    rill_tensor *t;
    for (size_t which = 0; (t = sample_for(way, which, &seed)); which++) {
        rill_string file = saved(way, t);
        for (size_t size = 0; size < file.length; size++) {
            write_file(scratch(name), file.bytes, size);
            FAILS(rill_eval(rill_load(s, scratch(name), NULL)), RILL_ERR_FORMAT, name);
        }
        free((void *)file.bytes);
    }
}

TEST_EACH(a_changed_byte_gives_a_tensor_or_a_refusal, N_WAYS, ANYWHERE)
{
    start(NULL);
    const struct way *way = &ways[variant];
    uint64_t seed = 2;
    rill_tensor *t;
    for (size_t which = 0; (t = sample_for(way, which, &seed)); which++) {
        rill_string file = saved(way, t);
        for (size_t i = 0; i < 4 * file.length; i++) {
            char *byte = (char *)file.bytes + i / 4, usual = *byte;
            *byte = (char)(i % 2 ? random_next(&seed) : usual ^ 1U << random_below(&seed, 8));
            rill_tensor *changed =
                load_bytes(file.bytes, file.length, RILL_FILE_OPTIONS(.max_bytes = 1 << 20));
            *byte = usual;
            rill_status status = rill_eval(changed);
            EXPECT_THAT(!status || is_refusal(status) || status == RILL_ERR_INVALID, "%s",
                        rill_last_error());
            if (!status && way->options.format == RILL_FORMAT_NPZ) /* it has a checksum */
                expect_same(changed, t);
        }
        free((void *)file.bytes);
    }
}

/* ---- Each cause has its message ---- */

#define TEXT(text)             \
    {                          \
        text, sizeof(text) - 1 \
    }

static rill_string npy_with(const char *descr, const char *shape)
{
    static char file[1024];
    int length = snprintf(file + 10, sizeof file - 10,
                          "{'descr': %s, 'fortran_order': False, 'shape': %s}\n", descr, shape);
    memcpy(mempcpy(file, "\x93NUMPY\1\0", 8), &length, 2);
    memset(file + 10 + length, 0xff, 8);
    return (rill_string){file, 10 + (size_t)length + 8};
}

static rill_string safetensors_with(const char *header)
{
    static char file[1024];
    uint64_t length = strlen(header);
    memset(mempcpy(mempcpy(file, &length, 8), header, length), 0, 4);
    return (rill_string){file, 8 + length + 4};
}

static rill_tensor *load_string(rill_string file, const rill_file_options *options)
{
    return load_bytes(file.bytes, file.length, options);
}

static void expect_refusal(rill_string file, rill_status status, const char *text)
{
    FAILS(rill_eval(load_string(file, NULL)), status, text);
}

TEST(npy_names_the_cause)
{
    static const struct {
        const char *descr, *shape, *cause;
        rill_status status;
    } cases[] = {
        {"'|O'", "(1,)", "object, whose pickles", RILL_ERR_UNSUPPORTED},
        {"[('a]', '<f4', (2,))]", "(1,)", "structured", RILL_ERR_UNSUPPORTED},
        {"'<M8[ns]'", "(1,)", "datetime64", RILL_ERR_UNSUPPORTED},
        {"'<f16'", "()", "long double", RILL_ERR_UNSUPPORTED},
        {"'<V2'", "()", "bfloat16", RILL_ERR_UNSUPPORTED},
        {"'<i3'", "()", "'<i3' is not a dtype", RILL_ERR_FORMAT},
        {"''", "()", "'' is not a dtype", RILL_ERR_FORMAT},
        {"'<U2'", "()", "not valid UTF-32", RILL_ERR_FORMAT},
        {"'<f4'", "(3,)", "the data takes 12 bytes, and 8 are left", RILL_ERR_FORMAT},
        {"'<f4'", "(-1,)", "negative", RILL_ERR_FORMAT},
        {"'<f4'", "(1 1)", "damaged at \"1)", RILL_ERR_FORMAT},
        {"'<f4'", "[1]", "damaged at \"[1]", RILL_ERR_FORMAT},
        {"[('a', '<f4')", "()", "damaged", RILL_ERR_FORMAT},
        {"'<f4'", "(), 'shape': ()", "repeated key, 'shape'", RILL_ERR_FORMAT},
        {"__import__('os')", "()", "damaged", RILL_ERR_FORMAT},
        {"'<f4'", "(4294967296, 4294967296)", "2^58", RILL_ERR_LIMIT},
        {"'<f4'", "(99999999999999999999999,)", "2^58", RILL_ERR_LIMIT},
        {"'|S0'", "(1000000000000,)", "max_bytes", RILL_ERR_LIMIT},
    };
    start(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(npy_with(cases[i].descr, cases[i].shape), cases[i].status, cases[i].cause);
}

#define ENTRY(name, dtype, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

TEST(safetensors_names_the_cause)
{
    static const char *const cases[][2] = {
        {"{" ENTRY("a", "U8", "3", "0,3") "," ENTRY("b", "U8", "2", "2,4") "}", "tensors overlap"},
        {"{" ENTRY("a", "U8", "3", "1,4") "}", "there is a gap"},
        {"{" ENTRY("a", "U8", "3", "0,3") "}", "1 trailing bytes"},
        {"{" ENTRY("a", "U8", "5", "0,5") "}", "tensor \"a\": it is truncated"},
        {"{" ENTRY("a", "F32", "2", "0,4") "}", "takes 8 bytes"},
        {"{" ENTRY("a", "U8", "4", "-4,0") "}", "data_offsets are -4"},
        {"{" ENTRY("a", "U8", "4", "0,4,8") "}", "two data_offsets"},
        {"{" ENTRY("a", "F33", "1", "0,4") "}", "\"F33\", is unknown"},
        {"{" ENTRY("a", "U8", "\"4\"", "0,4") "}", "whole numbers"},
        {"{" ENTRY("a", "U8", "2", "0,2") "," ENTRY("a", "U8", "2", "2,4") "}", "duplicate"},
        {"{\"__metadata__\":[]}", "the metadata is not an object"},
        {"{\"__metadata__\":{\"k\":1}}", "\"k\" is not a string"},
    };
    start(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(safetensors_with(cases[i][0]), RILL_ERR_FORMAT, cases[i][1]);
}

TEST(an_npy_file_of_two_arrays_is_not_taken_for_one)
{
    start(NULL);
    rill_string one = saved(&ways[0], VECTOR(1));
    char two[512];
    memcpy(mempcpy(two, one.bytes, one.length), one.bytes, one.length);
    expect_refusal((rill_string){two, 2 * one.length}, RILL_ERR_UNSUPPORTED, "several arrays");
    free((void *)one.bytes);
}

TEST(one_unsupported_tensor_leaves_the_others_readable)
{
    start(NULL);
    rill_string bytes = safetensors_with("{" ENTRY("a", "F4", "2", "0,1") "," ENTRY(
        "b", "I16", "1", "1,3") "," ENTRY("c", "U8", "", "3,4") "}");
    rill_file *file = rill_file_open_memory(bytes.bytes, bytes.length, NULL);
    EXPECT(file && rill_file_entry(file, 0)->dtype == 0);
    FAILS(rill_eval(rill_file_load(s, file, "a")), RILL_ERR_UNSUPPORTED, "dtype: F4");
    EXPECT_VALUES(rill_file_load(s, file, "b"), 0);
    rill_file_close(file);
}

TEST(json_and_foreign_files_name_the_cause)
{
    static const struct {
        rill_string file;
        rill_status status;
        const char *cause;
    } cases[] = {
        {TEXT("{\"shape\":[2,2],\"scalars\":[1,2,3]}"), RILL_ERR_FORMAT,
         "needs 4 scalars, and there are 3"},
        {TEXT("{\"shape\":[2],\"scalars\":[[1],[2]]}"), RILL_ERR_FORMAT, "must be flat"},
        {TEXT("{\"shape\":[2],\"scalars\":[1,\"2\"]}"), RILL_ERR_FORMAT, "scalar 1 is string"},
        {TEXT("{\"shape\":[1],\n\"scalars\":[NaN]}"), RILL_ERR_FORMAT,
         "line 2, column 14: JSON has no NaN"},
        {TEXT("{\"shape\":[1],\"scalars\":[1,]}"), RILL_ERR_FORMAT, "not valid"},
        {TEXT("{\"shape\":[],\"scalars\":[300],\"dtype\":\"uint8\"}"), RILL_ERR_FORMAT,
         "300, is not a value of uint8"},
        {TEXT("{\"shape\":[],\"scalars\":[0.5],\"dtype\":\"int64\"}"), RILL_ERR_FORMAT,
         "0.5, is not"},
        {TEXT("{\"shape\":[],\"scalars\":[65520],\"dtype\":\"float16\"}"), RILL_ERR_FORMAT,
         "too large for float16"},
        {TEXT("{\"shape\":[],\"scalars\":[null]}"), RILL_ERR_FORMAT, "scalar 0 is null"},
        {TEXT("{\"shape\":[],\"scalars\":[1],\"dtype\":\"f4\"}"), RILL_ERR_FORMAT,
         "\"f4\", not a name"},
        {TEXT("{\"shape\":[],\"scalars\":[1],\"dtype\":\"complex64\"}"), RILL_ERR_UNSUPPORTED,
         "JSON cannot hold complex64"},
        {TEXT("\xef\xbb\xbf[1]"), RILL_ERR_FORMAT, "a list, not an object"},
        {TEXT("\xff\xfe{\0\0\xd8"), RILL_ERR_FORMAT, "not valid UTF-16"},
        {TEXT("{\"scalars\":[]}"), RILL_ERR_FORMAT, "\"shape\" is missing"},
        {TEXT("{\"hidden_size\":384}"), RILL_ERR_FORMAT, "no list called \"scalars\""},
        {TEXT("\x80\4\x95"), RILL_ERR_UNSUPPORTED, "pickle"},
        {TEXT("version https://git-lfs.github.com/spec/v1\n"), RILL_ERR_UNSUPPORTED,
         "git lfs pull"},
        {TEXT("\x1f\x8b\x08\0"), RILL_ERR_UNSUPPORTED, "gzip"},
        {TEXT("\x93NUMPY\4\0"), RILL_ERR_UNSUPPORTED, "version is 4.0"},
        {TEXT("\x93NUMPY\1\0\2\0{}"), RILL_ERR_FORMAT, "the header has no 'descr'"},
        {TEXT("\x93NUMPY\1\0\x0e\0{'descr':'b1'}"), RILL_ERR_FORMAT, "no 'fortran_order'"},
        {TEXT(""), RILL_ERR_FORMAT, "empty"},
    };
    start(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i].file, cases[i].status, cases[i].cause);
    FAILS(rill_eval(rill_load(s, scratch("gone.npy"), NULL)), RILL_ERR_IO,
          "gone.npy: cannot open it: No such");
    FAILS(rill_eval(rill_load(s, scratch("."), NULL)), RILL_ERR_IO, "Is a directory");
    FAILS(rill_eval(rill_load(s, NULL, NULL)), RILL_ERR_INVALID, "NULL");
    FAILS(rill_eval(rill_file_load(s, NULL, NULL)), RILL_ERR_INVALID, "NULL");
}

TEST(tensorproto_names_the_cause)
{
    static const struct {
        rill_string file;
        rill_status status;
        const char *cause;
    } cases[] = {
        {TEXT("\x08\x0a\x22\1\2"), RILL_ERR_FORMAT, "not 0 or 1"},
        {TEXT("\x08\x65"), RILL_ERR_FORMAT, "reference type"},
        {TEXT("\x08\x50"), RILL_ERR_FORMAT, "its dtype, 80, is unknown"},
        {TEXT("\x08\1\x22\3abc"), RILL_ERR_FORMAT, "takes 4 bytes, and tensor_content has 3"},
        {TEXT("\x08\7\x22\1\x80"), RILL_ERR_FORMAT, "no length for element 0"},
        {TEXT("\x08\7\x22\2\2a"), RILL_ERR_FORMAT, "too short for element 0"},
        {TEXT("\x08\7\x22\3\1ab"), RILL_ERR_FORMAT, "1 trailing bytes"},
        {TEXT("\x08\x15\x7a\3\x0a\1x"), RILL_ERR_UNSUPPORTED, "no variant type \"x\""},
        {TEXT("\x08\x15\x7a\4\x0a\2x\0"), RILL_ERR_FORMAT, "has a NUL in its name"},
        {TEXT("\x08\x15\x7a\x14\x0a\x12tensorflow::Tensor"), RILL_ERR_FORMAT,
         "it holds one tensor, not 0"},
    };
    start(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i].file, cases[i].status, cases[i].cause);

    static const int64_t dims[RILL_MAX_RANK + 1];
    const rill_resource deep = {.count = 1,
                                .dtypes = (rill_dtype[]){RILL_BOOL},
                                .shapes = &(rill_shape){COUNT_OF(dims), dims}};
    FAILS(save(&ways[4], TENSOR(RILL_RESOURCE, const rill_resource *, RILL_SHAPE(1), &deep)),
          RILL_ERR_LIMIT, "a resource's shape: 255 axes");
    char file[11 + 2 * COUNT_OF(dims)] = "\x08\x14\x72\x84\4\x32\x81\4\x12\xfe\3";
    for (size_t i = 11; i < sizeof file; i += 2)
        file[i] = '\x12';
    expect_refusal((rill_string){file, sizeof file}, RILL_ERR_LIMIT,
                   "a resource's shape: 255 axes");
}

TEST(bad_options_and_arguments_are_refused)
{
    start(NULL);
    rill_named_tensor named = {NULL, VECTOR(1)};
    void *bytes;
    size_t size;
    REFUSED(rill_file_open_memory("x", 1, RILL_FILE_OPTIONS(.dtype = 77)), "there is no dtype 77");
    REFUSED(rill_file_open_memory("x", 1, RILL_FILE_OPTIONS(.format = 77)),
            "there is no format 77");
    REFUSED(rill_file_open_memory("", 0, RILL_FILE_OPTIONS(.format = RILL_FORMAT_NPZ)),
            "it is empty");
    REFUSED(rill_file_open_memory(NULL, 1, NULL), "the bytes are NULL");
    FAILS(rill_save("", named.tensor), RILL_ERR_INVALID, "the path to save to is empty");
    FAILS(rill_save_memory(&named, 1, NULL, NULL, &size), RILL_ERR_INVALID, "is NULL");
    FAILS(rill_save_memory(&named, 1, NULL, &bytes, &size), RILL_ERR_INVALID, "name no format");
    EXPECT(!bytes && size == 0);
    FAILS(rill_save_all(scratch("t.npz"), NULL, 1, NULL), RILL_ERR_INVALID, "is NULL");
    FAILS(rill_save_all(scratch("t.npy"), &named, 1, RILL_SAVE_OPTIONS(.compress = 1)),
          RILL_ERR_UNSUPPORTED, "npy has no compression");
    FAILS(rill_save_all(scratch("t.npz"), &named, 1, RILL_SAVE_OPTIONS(.typed_fields = 1)),
          RILL_ERR_UNSUPPORTED, "npz has no typed fields");
    FAILS(rill_shape_from_proto("", 0, NULL), RILL_ERR_INVALID, "is NULL");
    FAILS(rill_shape_to_proto(RILL_SHAPE(1), NULL, &size), RILL_ERR_INVALID, "is NULL");
    FAILS(rill_eval(rill_from_dlpack(s, NULL)), RILL_ERR_INVALID, "the tensor is NULL");
    REFUSED(rill_to_dlpack(NULL), "the tensor is NULL");
}

TEST(a_message_has_no_control_codes_from_a_file)
{
    start(NULL);
    expect_refusal(safetensors_with("{" ENTRY("\\u001b[2J\\u009b\\n\\u00e9", "X", "", "0,4") "}"),
                   RILL_ERR_FORMAT, "tensor \"\\x1b[2J\\xc2\\x9b\\x0a\xc3\xa9\"");
    expect_refusal(npy_with("'\a\xff'", "()"), RILL_ERR_FORMAT, "'\\x07\\xff'");
}

/* ---- ZIP archives that NumPy would not write ---- */

struct zipped {
    const char *name;
    rill_string bytes;
    uint16_t flags, method;
    uint32_t claimed; /* the size in its headers, if not the true one */
};

static char *put_number(char *at, uint64_t value, size_t bytes)
{
    return mempcpy(at, &value, bytes);
}

/* The fields that a member's own header and its entry in the directory share. */
static char *put_facts(char *at, const struct zipped *member)
{
    rill_string bytes = member->bytes;
    at = put_number(put_number(put_number(at, 20, 2), member->flags, 2), member->method, 2);
    at = put_number(put_number(at, 0, 4), crc32_z(0, (const Bytef *)bytes.bytes, bytes.length), 4);
    at = put_number(put_number(at, bytes.length, 4),
                    member->claimed ? member->claimed : bytes.length, 4);
    return put_number(at, strlen(member->name), 4);
}

static rill_string zip_of(const struct zipped members[], size_t n)
{
    static char file[4096];
    char directory[1024], *entry = directory, *at = file;
    for (const struct zipped *member = members; member < members + n; member++) {
        entry =
            put_number(put_number(put_facts(mempcpy(entry, "PK\1\2\0\0", 6), member), 0, 6), 0, 4);
        entry = stpcpy(put_number(entry, (uint64_t)(at - file), 4), member->name);
        at = stpcpy(put_facts(stpcpy(at, "PK\3\4"), member), member->name);
        at = mempcpy(at, member->bytes.bytes, member->bytes.length);
    }
    size_t start = (size_t)(at - file), length = (size_t)(entry - directory);
    at = put_number(stpcpy(mempcpy(at, directory, length), "PK\5\6"), 0, 4);
    at = put_number(put_number(put_number(put_number(at, n, 2), n, 2), length, 4), start, 6);
    return (rill_string){file, (size_t)(at - file)};
}
#define ZIP(...) zip_of((struct zipped[]){__VA_ARGS__}, COUNT_OF(((struct zipped[]){__VA_ARGS__})))

TEST(npz_names_the_cause)
{
    enum { ENCRYPTED = 1, BZIP2 = 12 };
    start(NULL);
    rill_string npy = npy_with("'<i8'", "()");
    expect_refusal(ZIP({"a.npy", npy}, {"a", npy}), RILL_ERR_FORMAT,
                   "two tensors are called \"a\"");
    expect_refusal(ZIP({"a.npy", npy, ENCRYPTED}), RILL_ERR_UNSUPPORTED, "it is encrypted");
    expect_refusal(ZIP({"a.npy", npy, .method = BZIP2}), RILL_ERR_UNSUPPORTED, "method, 12,");
    expect_refusal(ZIP({"a.npy", npy, .claimed = 1000}), RILL_ERR_FORMAT, "claims 1000 bytes");
    expect_refusal(ZIP({"a.npy", TEXT("not an array")}), RILL_ERR_FORMAT, "npy's magic");
    expect_refusal(ZIP({"model/data.pkl", TEXT("\x80\2")}), RILL_ERR_UNSUPPORTED, "a PyTorch file");
    expect_refusal(ZIP({"a.npy", npy_with("'<i4'", "()")}), RILL_ERR_FORMAT, "4 trailing bytes");
}

TEST(a_folder_zipped_by_hand_gives_its_arrays)
{
    start(NULL);
    rill_string bytes =
        ZIP({"notes.txt", TEXT("not an array")}, {"data/", TEXT("")},
            {"data/a.NPY", npy_with("'<i8'", "()")},
            {"__MACOSX/data/._a.npy", TEXT("a resource fork")}, {".DS_Store", TEXT("")});
    rill_file *file = rill_file_open_memory(bytes.bytes, bytes.length, NULL);
    EXPECT_EQ(rill_file_count(file), 2);
    EXPECT_VALUES(rill_file_load(s, file, "data/a"), -1);
    FAILS(rill_eval(rill_file_load(s, file, "notes.txt")), RILL_ERR_UNSUPPORTED, "is no npy file");
    FAILS(rill_eval(rill_file_load(s, file, NULL)), RILL_ERR_INVALID,
          "there is \"notes.txt\" (this member of the ZIP archive is no npy file), \"data/a\"");
    rill_file_close(file);
}

/* ---- Limits ---- */

static void expect_limit(rill_string file, const char *name, size_t offset, size_t needed)
{
    rill_file_options options = {sizeof options};
    size_t *limit = (size_t *)((char *)&options + offset);
    *limit = needed - 1;
    FAILS(rill_eval(load_string(file, &options)), RILL_ERR_LIMIT, name);
    *limit = needed;
    EXPECT_THAT(rill_eval(load_string(file, &options)) != RILL_ERR_LIMIT, "%s", rill_last_error());
    free((void *)file.bytes);
}
#define EXPECT_LIMIT(file, option, needed) \
    expect_limit(file, #option, offsetof(rill_file_options, option), needed)

TEST(each_limit_is_exact_and_adjustable)
{
    start(NULL);
    rill_tensor *t = rill_zeros(s, RILL_INT64, RILL_SHAPE(2, 3, 4));
    for (const struct way *way = ways; way < ways + N_WAYS; way++) {
        EXPECT_LIMIT(saved(way, t), max_rank, 3);
        EXPECT_LIMIT(saved(way, t), max_bytes, 192);
    }
    EXPECT_LIMIT(saved(&ways[0], t), max_header, 118);
    EXPECT_LIMIT(saved(&ways[2], t), max_header, 118);
    EXPECT_LIMIT(saved(&ways[3], t), max_header, 120);
    EXPECT_LIMIT(saved(&ways[6], t), max_header, 77);
    EXPECT_LIMIT(saved(&ways[3], t), max_nesting, 3);
    for (size_t i = 1; i <= 3; i++) {
        void *bytes;
        size_t size;
        OK(rill_save_memory((rill_named_tensor[]){{"a", t}, {"b", t}, {"c", t}}, 3,
                            &ways[i].options, &bytes, &size));
        EXPECT_LIMIT(((rill_string){bytes, size}), max_members, 3);
    }
    for (int depth = 0; depth < 40; depth++) {
        rill_variant box = {rill_variant_find(rt, "tensorflow::Tensor"), t};
        t = rill_from(s, RILL_VARIANT, RILL_SHAPE_SCALAR, &box, sizeof box);
    }
    EXPECT_LIMIT(saved(&ways[4], t), max_nesting, 40);
}

TEST_IF(a_small_file_cannot_ask_for_much_memory, NOT_SANITIZED)
{
    start(NULL);
    double before = peak_memory_mib();
    expect_refusal((rill_string)TEXT("\x08\1\x12\x08\x12\6\x08\x80\x80\x80\x80\x08"),
                   RILL_ERR_LIMIT, "8589934592, is over the limit max_bytes, 4294967296");
    static char repeated[14 + 16000] = "\x08\7\x12\6\x12\4\x08\x80\x80\x40\x42\x81\x7d";
    expect_refusal((rill_string){repeated, sizeof repeated}, RILL_ERR_LIMIT, "max_bytes");
    expect_refusal((rill_string)TEXT("\x93NUMPY\2\0\xff\xff\xff\xff{"), RILL_ERR_LIMIT,
                   "max_header");
    expect_refusal((rill_string)TEXT("\xff\xff\xff\x7f\0\0\0\0{\""), RILL_ERR_FORMAT, "truncated");
    static char fields[100000];
    for (size_t i = 0; i < sizeof fields; i += 2)
        fields[i] = '\x12';
    FAILS(rill_eval(load_bytes(fields, sizeof fields, RILL_FILE_OPTIONS(.max_header = 1000))),
          RILL_ERR_LIMIT, "max_header");
    static char deep[100000] = "{\"a\":";
    memset(deep + 5, '[', sizeof deep - 5);
    expect_refusal((rill_string){deep, sizeof deep}, RILL_ERR_LIMIT, "max_nesting");
    FAILS(rill_eval(load_bytes("", 0, NULL)), RILL_ERR_FORMAT, "empty");
    REFUSED(rill_file_open("/dev/zero", RILL_FILE_OPTIONS(.max_bytes = 1 << 20)), "max_bytes");
    EXPECT(peak_memory_mib() < before + 40);
}

/* ---- Saves ---- */

TEST(what_would_not_load_back_is_not_saved)
{
    enum { MANY = (1 << 20) + 1 };
    start(NULL);
    rill_named_tensor *named = calloc(MANY, sizeof *named);
    FAILS(rill_save_all(scratch("t.npz"), named, MANY, NULL), RILL_ERR_LIMIT,
          "the number of tensors, 1048577, is over the 1048576 that Rill would load");
    free(named);
    FAILS(save(&ways[5], rill_broadcast_to(s, rill_zeros(s, RILL_STRING, RILL_SHAPE(1)),
                                           RILL_SHAPE(1 << 27))),
          RILL_ERR_LIMIT, "the number of typed fields");
}

TEST_IF(headers_that_would_not_load_back_are_not_saved, FULL_ONLY)
{
    enum { MANY = 300000 };
    int64_t ones[RILL_MAX_RANK];
    for (size_t i = 0; i < RILL_MAX_RANK; i++)
        ones[i] = 1;
    start(NULL);
    rill_named_tensor *named = calloc(MANY, sizeof *named);
    rill_tensor *t = rill_zeros(s, RILL_INT8, (rill_shape){RILL_MAX_RANK, ones});
    for (size_t i = 0; i < MANY; i++)
        named[i].tensor = t;
    FAILS(rill_save_all(scratch("t.npz"), named, MANY, NULL), RILL_ERR_LIMIT, "headers");
    FAILS(rill_save_all(scratch("t.safetensors"), named, MANY, NULL), RILL_ERR_LIMIT, "header");
    free(named);
}

TEST(a_refused_save_names_the_cause_and_writes_nothing)
{
    start(NULL);
    rill_tensor *t = VECTOR(1);
    const char *path = scratch("t.safetensors");
    const rill_metadata twice[] = {{"k", "a"}, {"k", "b"}};
    FAILS(rill_save(scratch("t.txt"), t), RILL_ERR_INVALID,
          "none of .npy, .npz, .safetensors, .pb and .json");
    FAILS(rill_save(scratch("no/t.npy"), t), RILL_ERR_IO, "t.npy: cannot create it: No such");
    FAILS(rill_save(path, NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_save(path, rill_error(s, RILL_ERR_TASK, "earlier")), RILL_ERR_TASK, "earlier");
    FAILS(rill_save(path, rill_take(s, t, INDICES(5), 0)), RILL_ERR_INVALID, "take");
    FAILS(rill_save_all(path, (rill_named_tensor[]){{"arr_1", t}, {NULL, t}}, 2, NULL),
          RILL_ERR_INVALID, "two tensors are called \"arr_1\"");
    FAILS(rill_save_all(path, &(rill_named_tensor){"__metadata__", t}, 1, NULL), RILL_ERR_INVALID,
          "keeps");
    FAILS(rill_save_all(path, &(rill_named_tensor){"\xff", t}, 1, NULL), RILL_ERR_UNSUPPORTED,
          "not UTF-8");
    FAILS(rill_save_all(path, NULL, 0, RILL_SAVE_OPTIONS(.metadata = twice, .n_metadata = 2)),
          RILL_ERR_INVALID, "\"k\" twice");
    EXPECT(access(path, F_OK));
    path = scratch("t.npz");
    FAILS(rill_save_all(path, &(rill_named_tensor){"\xff", t}, 1, NULL), RILL_ERR_UNSUPPORTED,
          "not UTF-8");
    FAILS(rill_save(path, rill_take(s, t, INDICES(5), 0)), RILL_ERR_INVALID, "take");
    FAILS(rill_save_all(path, NULL, 0, RILL_SAVE_OPTIONS(.metadata = twice, .n_metadata = 1)),
          RILL_ERR_UNSUPPORTED, "npz cannot hold metadata");
    FAILS(rill_save(path, TENSOR(RILL_STRING, rill_string, RILL_SHAPE(1), {"a", 2})),
          RILL_ERR_UNSUPPORTED, "ends in a NUL");
    EXPECT(access(path, F_OK));
    path = scratch("t.json");
    FAILS(rill_save_all(path, (rill_named_tensor[]){{"a", t}, {"b", t}}, 2, NULL), RILL_ERR_INVALID,
          "holds one tensor, not 2");
    FAILS(rill_save(path, VECTOR(1, NAN)), RILL_ERR_UNSUPPORTED, "nan, which element 1 is");
    FAILS(rill_save(path, TENSOR(RILL_UINT64, uint64_t, RILL_SHAPE(1), UINT64_MAX)),
          RILL_ERR_UNSUPPORTED, "2^63");
    FAILS(rill_save(scratch("t.pb"), rill_zeros(s, RILL_INT8, RILL_SHAPE(INT64_C(1) << 40))),
          RILL_ERR_LIMIT, "2 GiB");
}
