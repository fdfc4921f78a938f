/* Saving and loading what is sound. */
#include "tests/stored.h"

#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Round trips ---- */

static const char *const lacking[] = {
    [RILL_FORMAT_NPY] = " bfloat16 float8 int4 uint4 qint quint resource variant",
    [RILL_FORMAT_NPZ] = " bfloat16 float8 int4 uint4 qint quint resource variant",
    [RILL_FORMAT_SAFETENSORS] =
        " complex128 float8_e4m3b11fnuz int4 uint4 qint quint string resource variant",
    [RILL_FORMAT_TENSORPROTO] = "",
    [RILL_FORMAT_JSON] = " complex resource variant",
};

static bool lacks(size_t format, rill_dtype dtype)
{
    for (const char *word = lacking[format]; (word = strchr(word, ' '));)
        if (word++, !strncmp(rill_dtype_name(dtype), word, strcspn(word, " ")))
            return true;
    return false;
}

static void expect_round_trip(const struct way *way, rill_tensor *t)
{
    void *bytes;
    size_t size;
    OK(save(way, t));
    OK(rill_save_memory(&(rill_named_tensor){"t", t}, 1, &way->options, &bytes, &size));
    rill_string file = read_bytes(path_for(way));
    EXPECT(file.length == size && !memcmp(file.bytes, bytes, size));
    expect_same(load_bytes(bytes, size, RILL_FILE_OPTIONS(.dtype = rill_dtype_of(t))), t);
    if (way->options.format != RILL_FORMAT_JSON)
        expect_same(rill_load(s, path_for(way), NULL), t);
    free(bytes), free((void *)file.bytes);
}

TEST_EACH(every_dtype_and_odd_shape_comes_back, N_WAYS, ANYWHERE)
{
    const struct way *way = &ways[variant];
    int64_t ones[RILL_MAX_RANK];
    for (size_t i = 0; i < RILL_MAX_RANK; i++)
        ones[i] = 1 + (i % 100 == 7);
    const rill_shape shapes[] = {RILL_SHAPE_SCALAR,    RILL_SHAPE(0),   RILL_SHAPE(3, 0, 2),
                                 RILL_SHAPE(1),        RILL_SHAPE(131), RILL_SHAPE(3, 1, 5),
                                 {RILL_MAX_RANK, ones}};
    uint64_t seed = (uint64_t)variant;
    start(NULL);
    for (rill_dtype dtype = 1; (int)dtype <= LAST_DTYPE; dtype++, rill_scope_clear(s)) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            rill_tensor *t =
                random_tensor(dtype, shapes[i], &seed, way->options.format == RILL_FORMAT_JSON);
            if (lacks(way->options.format, dtype)) {
                FAILS(save(way, t), RILL_ERR_UNSUPPORTED, rill_dtype_name(dtype));
                continue;
            }
            expect_round_trip(way, t);
            if (shapes[i].rank == 3)
                expect_round_trip(way, rill_flip(s, rill_moveaxis(s, t, RILL_AXES(0), RILL_AXES(2)),
                                                 RILL_AXES(1)));
        }
    }
}

TEST_EACH(a_transposed_view_is_saved_in_logical_order, N_WAYS, ON_EACH_DEVICE)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
    OK(save(&ways[variant], rill_matrix_transpose(s, FLOATS(RILL_SHAPE(2, 3), 1, 2, 3, 4, 5, 6))));
    rill_file *file =
        rill_file_open(path_for(&ways[variant]), RILL_FILE_OPTIONS(.dtype = RILL_FLOAT32));
    rill_tensor *t = rill_file_load(s, file, NULL);
    rill_file_close(file);
    EXPECT(rill_device_of(t) == rill_scope_device(s) && rill_dim(t, 0) == 3);
    EXPECT_VALUES(rill_negative(s, t), -1, -4, -2, -5, -3, -6);
}

TEST_EACH(constants_held_ops_and_reduced_tensors_are_saved, N_WAYS, ANYWHERE)
{
    start(NULL);
    expect_round_trip(&ways[variant], rill_full(s, RILL_INT32, RILL_SHAPE(2, 3), 7));
    expect_round_trip(&ways[variant], rill_square(s, VECTOR(1, 2, 3)));
    expect_round_trip(&ways[variant], rill_to_reduced_precision(s, VECTOR(1, 2.5f)));
}

TEST(many_tensors_keep_their_names_order_and_metadata)
{
    start(NULL);
    const rill_named_tensor named[] = {{"z", TENSOR(RILL_INT8, int8_t, RILL_SHAPE(3), 1, 2, 3)},
                                       {NULL, VECTOR(4)},
                                       {"../gr\xc3\xb6\xc3\x9f"
                                        "e \"\\",
                                        INDICES(5, 6)},
                                       {"", VECTOR(7)}};
    const rill_metadata metadata[] = {{"format", "pt"}, {"", "a\nb"}};
    const char *paths[] = {scratch("m.safetensors"), scratch("M.NPZ")};
    for (size_t i = 0, count; i < 2; i++) {
        OK(rill_save_all(paths[i], named, 4,
                         RILL_SAVE_OPTIONS(.metadata = metadata, .n_metadata = i ? 0 : 2)));
        rill_file *file = rill_file_open(paths[i], NULL);
        EXPECT(rill_file_count(file) == 4 && !rill_file_entry(file, 4));
        for (size_t j = 0; j < 4; j++) {
            const rill_tensor_info *entry = rill_file_entry(file, j);
            EXPECT(!strcmp(entry->name, named[j].name ? named[j].name : "arr_1"));
            EXPECT(entry->dtype == rill_dtype_of(named[j].tensor) &&
                   rill_shape_equal(entry->shape, rill_shape_of(named[j].tensor)));
            expect_same(rill_file_load(s, file, entry->name), named[j].tensor);
        }
        const rill_metadata *found = rill_file_metadata(file, &count);
        EXPECT(i ? count == 0 : count == 2 && !*found[1].key && !strcmp(found[1].value, "a\nb"));
        rill_file_close(file);
        FAILS(rill_eval(rill_load(s, paths[i], NULL)), RILL_ERR_INVALID,
              "it has 4 tensors, so name one; there is \"z\", \"arr_1\"");
        FAILS(rill_eval(rill_load(s, paths[i], "y")), RILL_ERR_INVALID, "it has no tensor \"y\"");
        OK(rill_save_all(paths[i], NULL, 0, NULL));
        FAILS(rill_eval(rill_load(s, paths[i], NULL)), RILL_ERR_INVALID, "it has 0 tensors");
    }
}

TEST_EACH(content_beats_the_extension, N_WAYS, ANYWHERE)
{
    start(NULL);
    rill_tensor *t = INDICES(1, 2, 3);
    bool has_signature = ways[variant].options.format != RILL_FORMAT_TENSORPROTO;
    const char *names[] = {"none", "wrong.npy", "wrong.json", "UPPER.PB"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        OK(rill_save_all(scratch(names[i]), &(rill_named_tensor){NULL, t}, 1,
                         &ways[variant].options));
        if (has_signature || strstr(names[i], "PB"))
            expect_same(rill_load(s, scratch(names[i]), NULL), t);
        else
            FAILS(rill_eval(rill_load(s, scratch(names[i]), NULL)), RILL_ERR_FORMAT, names[i]);
    }
}

/* 128 MiB is all that another format's header may take. This one is parsed, up to its fault. */
TEST(a_json_file_is_not_refused_for_its_size)
{
    write_file(scratch("t.json"), "{\"shape\":?", 10);
    EXPECT(!truncate(scratch("t.json"), 129 << 20));
    REFUSED(rill_file_open(scratch("t.json"), NULL), "not valid at line 1, column 10");
}

TEST_IF(a_large_json_file_loads_back, FULL_ONLY)
{
    enum { LENGTH = 22 << 20 };
    start(NULL);
    rill_string controls = {memset(malloc(LENGTH), 1, LENGTH), LENGTH}; /* each is \u0001 */
    rill_tensor *t = rill_from(s, RILL_STRING, RILL_SHAPE(1), &controls, sizeof controls);
    OK(rill_save(scratch("t.json"), t));
    expect_same(rill_load(s, scratch("t.json"), NULL), t);
    free((void *)controls.bytes);
}

TEST(millions_of_typed_strings_load_back)
{
    start(NULL);
    rill_tensor *t = rill_zeros(s, RILL_STRING, RILL_SHAPE(2200000));
    OK(save(&ways[5], t));
    EXPECT_EQ(rill_dim(rill_load(s, path_for(&ways[5]), NULL), 0), 2200000);
}

static rill_tensor *boxed(rill_scope *scope, rill_tensor *t)
{
    rill_variant box = {rill_variant_find(rt, "tensorflow::Tensor"), t};
    return rill_from(scope, RILL_VARIANT, RILL_SHAPE_SCALAR, &box, sizeof box);
}

TEST(variants_load_back_from_as_deep_as_they_are_saved)
{
    start(NULL);
    rill_tensor *t = VECTOR(1);
    for (int depth = 0; depth < 100; depth++)
        t = boxed(s, t);
    expect_round_trip(&ways[4], t);
}

TEST_IF(what_would_decode_to_too_much_is_not_saved, FULL_ONLY)
{
    start(NULL);
    rill_tensor *t = rill_zeros(s, RILL_INT8, RILL_SHAPE(25 << 20));
    for (int depth = 0; depth < 100; depth++)
        t = boxed(s, t);
    FAILS(save(&ways[4], t), RILL_ERR_LIMIT, "once decoded");
    FAILS(save(&ways[2], rill_zeros(s, RILL_INT8, RILL_SHAPE((INT64_C(1) << 32) + 1))),
          RILL_ERR_LIMIT, "save it without compression");
}

/* ---- Formats, byte by byte ---- */

#define LOAD(text, ...) load_bytes(text, sizeof(text) - 1, RILL_FILE_OPTIONS(__VA_ARGS__))

static void expect_bytes(rill_tensor *t, const rill_save_options *options, const char *expected,
                         size_t length)
{
    void *bytes;
    size_t size;
    OK(rill_save_memory(&(rill_named_tensor){"t", t}, 1, options, &bytes, &size));
    EXPECT_THAT(size == length && !memcmp(bytes, expected, size), "it wrote %.*s", (int)size,
                (char *)bytes);
    free(bytes);
}
#define EXPECT_BYTES(t, way, text) expect_bytes(t, &ways[way].options, text, sizeof(text) - 1)

TEST(each_writer_gives_the_bytes_of_its_format)
{
    start(NULL);
    rill_tensor *t = TENSOR(RILL_INT8, int8_t, RILL_SHAPE(2, 1), 1, -1);
    EXPECT_BYTES(t, 0,
                 "\x93NUMPY\1\0v\0{'descr': '|i1', 'fortran_order': False, 'shape': (2, 1), }"
                 "                                                          \n\1\xff");
    EXPECT_BYTES(t, 3,
                 "8\0\0\0\0\0\0\0{\"t\":{\"dtype\":\"I8\",\"shape\":[2,1],\"data_offsets\":[0,2]}}"
                 " \1\xff");
    EXPECT_BYTES(t, 4, "\x12\x08\x12\2\x08\2\x12\2\x08\1\x22\2\1\xff\x08\6");
    EXPECT_BYTES(t, 5,
                 "\x12\x08\x12\2\x08\2\x12\2\x08\1\x3a\x0b\1\xff\xff\xff\xff\xff\xff\xff\xff"
                 "\xff\1\x08\6");
    EXPECT_BYTES(t, 6, "{\"shape\":[2,1],\"scalars\":[1,-1]}");
    EXPECT_BYTES(VECTOR(1, -0.0f, 0.1f), 6,
                 "{\"shape\":[3],\"scalars\":[1.0,-0.0,0.10000000149011612]}");
    EXPECT_BYTES(TENSOR(RILL_BOOL, uint8_t, RILL_SHAPE_SCALAR, 7), 4, "\x12\0\x22\1\1\x08\x0a");
}

TEST(a_proto_repeats_its_last_value_and_drops_a_surplus)
{
    start(NULL);
    rill_tensor *t = LOAD("\x08\1\x12\x08\x12\2\x08\x64\x12\2\x08\x1c\x2a\4\x9a\x99\x99\x3f", 0);
    expect_same(t, rill_full(s, RILL_FLOAT32, RILL_SHAPE(100, 28), 1.2));
    EXPECT_VALUES(LOAD("\x08\4\x12\4\x12\2\x08\5\x3a\2\1\2", 0), 1, 2, 2, 2, 2);
    static char surplus[12 + 16000] = "\x08\4\x12\4\x12\2\x08\2\x3a\x81\x7d\7";
    memset(surplus + 12, 9, 16000);
    EXPECT_VALUES(load_bytes(surplus, sizeof surplus, NULL), 7, 9);
}

TEST(an_unknown_rank_is_a_scalars_only_with_one_value)
{
#define UNKNOWN "\x08\3\x12\2\x18\1"
    start(NULL);
    FAILS(rill_eval(LOAD(UNKNOWN "\x3a\3\1\2\3", 0)), RILL_ERR_FORMAT, "its rank is unknown");
    FAILS(rill_eval(LOAD(UNKNOWN, 0)), RILL_ERR_FORMAT, "its rank is unknown");
    FAILS(rill_eval(LOAD(UNKNOWN "\x22\x08\1\0\0\0\2\0\0\0", 0)), RILL_ERR_FORMAT, "takes 4 bytes");
    expect_same(LOAD(UNKNOWN "\x3a\1\7", 0), TENSOR(RILL_INT32, int32_t, RILL_SHAPE_SCALAR, 7));
    FAILS(rill_eval(LOAD("\x08\x14\x72\6\x32\4\x12\2\x18\1", 0)), RILL_ERR_UNSUPPORTED,
          "a resource's shape has an unknown rank");
    FAILS(rill_shape_from_proto("\x18\1", 2, &(rill_dims){0}), RILL_ERR_FORMAT, "rank is unknown");
}

TEST(a_scalars_value_is_not_taken_for_another_formats_header)
{
    start(NULL);
    expect_round_trip(&ways[4], rill_from(s, RILL_INT64, RILL_SHAPE_SCALAR, "\0\0\0\0{\"ab", 8));
}

TEST(shapes_are_protos_too)
{
    void *bytes;
    size_t size;
    rill_dims dims = {0};
    OK(rill_shape_to_proto(RILL_SHAPE(300, 0), &bytes, &size));
    EXPECT(size == 7 && !memcmp(bytes, "\x12\3\x08\xac\2\x12\0", 7));
    OK(rill_shape_from_proto(bytes, size, &dims));
    FAILS(rill_shape_from_proto(bytes, 4, &dims), RILL_ERR_FORMAT, "truncated");
    FAILS(rill_shape_from_proto("\x12\x0b\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\1", 13, &dims),
          RILL_ERR_FORMAT, "negative");
    EXPECT(rill_shape_equal(rill_dims_shape(&dims), RILL_SHAPE(300, 0)));
    OK(rill_shape_from_proto(NULL, 0, &dims));
    EXPECT_EQ(dims.rank, 0);
    free(bytes);
}

TEST(npy_is_read_in_any_order_and_spelling)
{
    start(NULL);
    EXPECT_VALUES(LOAD("\x93NUMPY\2\0\x39\0\0\0{\"shape\":(2L,3L),'fortran_order':True,"
                       "'descr':\">i2\"}    \n\0\1\0\4\0\2\0\5\0\3\xff\xfa",
                       0),
                  1, 2, 3, 4, 5, -6);
    rill_string text;
    OK(rill_read(LOAD("\x93NUMPY\1\0\x31\0{'descr':'>U3','fortran_order':False,'shape':()}\n"
                      "\0\1\xf6\0\0\0\1\0\0\0\0\0",
                      0),
                 &text, sizeof text));
    EXPECT(text.length == 6 && !strcmp(text.bytes, "\xf0\x9f\x98\x80\xc4\x80"));
}

TEST(json_is_read_as_people_save_it)
{
    start(NULL);
    rill_tensor *pair = INDICES(1, 2);
    expect_same(LOAD("\xef\xbb\xbf{\r\n\t\"scalars\": [1, 2],\r\n\"shape\": [2.0]}\r\n", 0), pair);
    const char plain[] = "{\"shape\":[2],\"scalars\":[1,2],\"note\":null}";
    for (size_t big = 0; big < 2; big++) {
        char wide[2 * sizeof plain] = {big ? '\xfe' : '\xff', big ? '\xff' : '\xfe'};
        for (size_t i = 0; plain[i]; i++)
            wide[2 + 2 * i + big] = plain[i];
        expect_same(load_bytes(wide, sizeof wide, NULL), pair);
    }
    EXPECT_EQ(rill_dtype_of(LOAD("{\"shape\":[2],\"scalars\":[1,2.5]}", 0)), RILL_FLOAT64);
    expect_same(LOAD("{\"shape\":[1],\"scalars\":[3],\"dtype\":\"float32\"}", 0), VECTOR(3));
    expect_same(LOAD("{\"shape\":[1],\"scalars\":[100000000000000000000]}", .dtype = RILL_FLOAT32),
                VECTOR(1e20f));
    expect_same(LOAD("{\"shape\":[2],\"dtype\":\"float32\",\"scalars\":[100000000000000000000,3."
                     "4028235e38]}",
                     0),
                VECTOR(1e20f, 3.4028235e38f));
}

TEST(json_integers_stay_exact_whatever_else_the_file_says)
{
    start(NULL);
    rill_tensor *odd = INDICES(9007199254740993);
    expect_same(LOAD("{\"shape\":[1],\"scalars\":[9007199254740993],\"dtype\":\"int64\","
                     "\"note\":\"not float\"}",
                     0),
                odd);
    expect_same(LOAD("{\"shape\":[1],\"scalars\":[9007199254740993],"
                     "\"source\":{\"dtype\":\"float32\"}}",
                     0),
                odd);
    FAILS(rill_eval(LOAD("{\"shape\":[1],\"scalars\":[9007199254740993.0]}", .dtype = RILL_INT64)),
          RILL_ERR_FORMAT, "is not a value of int64");
}

static rill_status fill_through_the_scope(void *values, size_t bytes, void *kept)
{
    rill_scope_clear(s);
    return rill_read(*(rill_tensor **)kept = rill_square(s, VECTOR(2, 3)), values, bytes);
}

TEST(a_callback_that_fills_a_tensor_may_use_the_scope)
{
    start(NULL);
    rill_tensor *kept;
    EXPECT_VALUES(rill_from_callback(s, RILL_FLOAT32, RILL_SHAPE(2), fill_through_the_scope, &kept),
                  4, 9);
    EXPECT_VALUES(kept, 4, 9);
    FAILS(rill_eval(
              rill_from_callback(s, RILL_FLOAT32, RILL_SHAPE(3), fill_through_the_scope, &kept)),
          RILL_ERR_INVALID, "not 12");
}

/* ---- On disk ---- */

static bool is_mapped(rill_tensor *t)
{
    rill_storage storage = {sizeof storage};
    OK(rill_storage_of(t, &storage));
    return !strcmp(storage.allocator, "caller");
}

static rill_tensor *load_with(const char *path, const rill_file_options *options)
{
    rill_file *file = rill_file_open(path, options);
    rill_tensor *t = rill_file_load(s, file, NULL);
    rill_file_close(file);
    return t;
}

/* In place, as cp does. */
static void copy_over(const char *path, const struct way *way, rill_tensor *t)
{
    void *bytes;
    size_t size;
    OK(rill_save_memory(&(rill_named_tensor){"t", t}, 1, &way->options, &bytes, &size));
    write_file(path, bytes, size);
    free(bytes);
}

/* It is read in several pieces, and the last is short. */
TEST_EACH(a_loaded_tensor_does_not_change_with_its_file, 3, ANYWHERE)
{
    enum { COUNT = (17 << 18) + 5 };
    const struct way *way = &ways[variant == 2 ? 3 : variant];
    start(RILL_OPTIONS(.workers = 3));
    rill_tensor *t = rill_arange(s, RILL_INT32, 0, COUNT, 1);
    OK(save(way, t));
    rill_tensor *loaded = rill_load(s, path_for(way), NULL);
    copy_over(path_for(way), way, VECTOR(1));
    EXPECT_VALUES(rill_array_equal(s, loaded, t), 1);
}

TEST_EACH(a_file_is_mapped_when_asked_and_survives_a_save_over_it, 2, ON_EACH_DEVICE)
{
    enum { COUNT = 1 << 18 };
    const struct way *way = &ways[variant ? 3 : 0];
    start(RILL_OPTIONS(.device = test_device));
    OK(save(way, rill_full(s, RILL_INT32, RILL_SHAPE(COUNT), 1)));
    rill_tensor *copied = load_with(path_for(way), RILL_FILE_OPTIONS(.copy = 1, .map = 1)),
                *mapped = load_with(path_for(way), RILL_FILE_OPTIONS(.map = 1));
    EXPECT(is_mapped(mapped) && !is_mapped(copied));
    OK(save(way, rill_negative(s, mapped)));
    EXPECT_VALUES(rill_sum(s, rill_add(s, mapped, copied), RILL_ALL_AXES, false), 2 * COUNT);
}

TEST_EACH(an_open_file_that_is_changed_gives_no_mixture, 8, ANYWHERE)
{
    enum { COUNT = 1 << 16 };
    const struct way *way = &ways[variant / 2];
    start(NULL);
    rill_tensor *t = rill_arange(s, RILL_FLOAT32, 0, COUNT, 1);
    OK(save(way, t));
    EXPECT(!utimes(path_for(way), (struct timeval[2]){0})); /* the clock may be coarse */
    rill_file *file = rill_file_open(path_for(way), RILL_FILE_OPTIONS(.map = variant % 2));
    copy_over(path_for(way), way, rill_astype(s, t, RILL_INT32));
    FAILS(rill_eval(rill_file_load(s, file, NULL)), RILL_ERR_IO, "changed after it was opened");
    EXPECT(!truncate(path_for(way), 200));
    FAILS(rill_eval(rill_file_load(s, file, NULL)), RILL_ERR_IO, "changed after it was opened");
    rill_file_close(file);
}

TEST(damage_in_any_piece_of_a_large_npz_is_found)
{
    char *bytes;
    size_t size;
    start(RILL_OPTIONS(.workers = 3));
    OK(rill_save_memory(&(rill_named_tensor){"t", rill_ones(s, RILL_INT8, RILL_SHAPE(5 << 20))}, 1,
                        &ways[1].options, (void **)&bytes, &size));
    for (size_t at = 1000; at < size; at += 2 << 20) {
        bytes[at] ^= 2;
        FAILS(rill_eval(load_bytes(bytes, size, NULL)), RILL_ERR_FORMAT, "CRC");
        bytes[at] ^= 2;
    }
    free(bytes);
}

static bool sums_right(rill_scope *scope, rill_file *file)
{
    double total;
    return !rill_item(rill_sum(scope, rill_file_load(scope, file, NULL), RILL_ALL_AXES, false),
                      &total) &&
           total == 49999.0 * 50000 / 2;
}

TASK(load_and_check)
{
    EXPECT_THAT(sums_right(rill_call_scope(call), arg), "%s", rill_last_error());
    return RILL_OK;
}

TEST_EACH(tasks_share_an_open_file, 4, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 4, .check = 1));
    const struct way *way = &ways[1 + variant % 3];
    OK(save(way, rill_arange(s, RILL_INT64, 0, 50000, 1)));
    rill_file *file = rill_file_open(path_for(way), NULL);
    for (int i = 0; i < 40; i++)
        OK(SPAWN(group, load_and_check, file));
    OK(rill_wait(group));
    rill_file_close(file);
}

/* The parent's tasks are reading as it forks, and go on while the child does. */
TEST_EACH(an_open_file_serves_both_sides_of_a_fork, N_WAYS, NOT_SANITIZED)
{
    enum { CHILDREN = 3, LOADS = 10 };
    start(RILL_OPTIONS(.workers = 3));
    OK(save(&ways[variant], rill_arange(s, RILL_INT64, 0, 50000, 1)));
    rill_file *file = rill_file_open(path_for(&ways[variant]), NULL);
    for (int i = 0; i < CHILDREN; i++) {
        for (int j = 0; j < LOADS; j++)
            OK(SPAWN(group, load_and_check, file));
        if (fork() != 0)
            continue;
        rill_scope *own = rill_scope_new(rill_runtime_new(RILL_OPTIONS(.workers = 1)));
        for (int j = 0; j < LOADS; j++)
            if (!sums_right(own, file))
                _exit(1);
        _exit(0);
    }
    OK(rill_wait(group));
    for (int i = 0, status; i < CHILDREN; i++)
        EXPECT(wait(&status) > 0 && status == 0);
    rill_file_close(file);
}
