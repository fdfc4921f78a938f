#include "tests/stored.h"

#include "base/status.h"

#include <sys/stat.h>

#define WAY(extension, name, ...)                                      \
    {                                                                  \
        extension,                                                     \
        {                                                              \
            sizeof(rill_save_options), RILL_FORMAT_##name, __VA_ARGS__ \
        }                                                              \
    }
const struct way ways[N_WAYS] = {
    WAY(".npy", NPY, 0),
    WAY(".npz", NPZ, 0),
    WAY(".npz", NPZ, .compress = 1),
    WAY(".safetensors", SAFETENSORS, 0),
    WAY(".pb", TENSORPROTO, 0),
    WAY(".pb", TENSORPROTO, .typed_fields = 1),
    WAY(".json", JSON, 0),
};

const char *path_for(const struct way *way)
{
    char name[32];
    snprintf(name, sizeof name, "t%s", way->extension);
    return scratch(name);
}

rill_status save(const struct way *way, rill_tensor *t)
{
    return rill_save_all(path_for(way), &(rill_named_tensor){"t", t}, 1, &way->options);
}

static rill_string random_string(uint64_t *seed, bool tame)
{
    static const char text[] =
        "plain \"quoted\" \\ \n \xc3\xa9\0 and on, past 127 bytes, so that a "
        "length takes two bytes as a varint; that needs a few more words.\xff";
    size_t length = random_below(seed, 3) ? random_below(seed, 19) : sizeof text - 1 - tame;
    return (rill_string){text, length};
}

static void random_object(rill_dtype dtype, void *element, uint64_t *seed, bool tame)
{
    static const rill_dtype listed[] = {RILL_FLOAT32, RILL_STRING};
    static const int64_t dims[] = {3, -1, 0};
    static const rill_shape shapes[] = {{3, dims}, {0}};
    static const rill_resource resources[] = {
        {{"cpu", 3}, {"box", 3}, {"a\0b", 3}, {"Var", 3}, UINT64_MAX, 2, listed, shapes},
        {.name = {"bare", 4}}};
    size_t choice = random_below(seed, 3);
    if (dtype == RILL_STRING)
        *(rill_string *)element = random_string(seed, tame);
    else if (dtype == RILL_RESOURCE && choice)
        *(const rill_resource **)element = &resources[choice - 1];
    else if (choice)
        *(rill_variant *)element = (rill_variant){
            rill_variant_find(rt, "tensorflow::Tensor"),
            random_tensor(choice > 1 ? RILL_INT16 : RILL_VARIANT, RILL_SHAPE(2), seed, true)};
}

rill_tensor *random_tensor(rill_dtype dtype, rill_shape shape, uint64_t *seed, bool tame)
{
    size_t size = rill_dtype_size(dtype), bytes = (size_t)rill_shape_count(shape) * size;
    unsigned char *values = calloc(bytes + 1, 1);
    bool is_object = rill_isdtype(dtype, RILL_KIND_OBJECT);
    bool has_exponent = rill_isdtype(dtype, RILL_KIND_FLOAT | RILL_KIND_FLOAT8);
    for (size_t i = 0; i < bytes; i += is_object ? size : 1) {
        if (is_object) {
            random_object(dtype, values + i, seed, tame);
            continue;
        }
        values[i] = (unsigned char)random_next(seed);
        if (tame && i % size == size - 1) /* no NaN or infinity, and nothing from 2^63 */
            values[i] = has_exponent ? (values[i] & 0xbf) | 1
                                     : values[i] & (dtype == RILL_UINT64 ? 0x7f : 0xff);
    }
    rill_tensor *t = rill_from(s, dtype, shape, values, bytes);
    free(values);
    return t;
}

void expect_same(rill_tensor *actual, rill_tensor *expected)
{
    OK(rill_eval(actual));
    rill_dtype dtype = rill_dtype_of(expected);
    EXPECT_EQ(rill_dtype_of(actual), dtype);
    EXPECT(rill_shape_equal(rill_shape_of(actual), rill_shape_of(expected)));
    if (rill_isdtype(dtype, RILL_KIND_OBJECT)) {
        double equal;
        OK(rill_item(rill_array_equal(s, actual, expected), &equal));
        EXPECT_THAT(equal != 0, "%s elements differ", rill_dtype_name(dtype));
        return;
    }
    size_t bytes = (size_t)rill_shape_count(rill_shape_of(expected)) * rill_dtype_size(dtype);
    unsigned char *a = malloc(bytes + 1), *b = malloc(bytes + 1);
    OK(rill_read(actual, a, bytes));
    OK(rill_read(expected, b, bytes));
    unsigned mask = dtype == RILL_INT4 || dtype == RILL_UINT4 ? 0xf : 0xff;
    for (size_t i = 0; i < bytes; i++)
        EXPECT_THAT(dtype == RILL_BOOL ? !a[i] == !b[i] : !((a[i] ^ b[i]) & mask),
                    "byte %zu of %s is %u, not %u", i, rill_dtype_name(dtype), a[i], b[i]);
    free(a), free(b);
}

rill_tensor *load_bytes(const void *bytes, size_t size, const rill_file_options *options)
{
    rill_file *file = rill_file_open_memory(bytes, size, options);
    rill_tensor *t = file ? rill_file_load(s, file, NULL)
                          : rill_error(s, last_error()->status, "%s", rill_last_error());
    rill_file_close(file);
    return t;
}

rill_string read_bytes(const char *path)
{
    struct stat facts;
    EXPECT_THAT(!stat(path, &facts), "%s is missing", path);
    char *bytes = malloc((size_t)facts.st_size + 1);
    FILE *file = fopen(path, "r");
    EXPECT(file && fread(bytes, 1, (size_t)facts.st_size, file) == (size_t)facts.st_size &&
           !fclose(file));
    return (rill_string){bytes, (size_t)facts.st_size};
}
