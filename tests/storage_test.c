/* Buffers: sharing, descriptions, allocators and the memory log. */
#include "scheduler/workers/runtime.h"
#include "tests/test.h"

#include <inttypes.h>

static rill_storage storage_of(rill_tensor *t)
{
    rill_storage storage = {sizeof storage};
    OK(rill_storage_of(t, &storage));
    return storage;
}

static rill_tensor *matrix(rill_scope *scope)
{
    return rill_from(scope, RILL_FLOAT32, RILL_SHAPE(4, 3), (float[12]){1, 2, 3, 4}, 48);
}

static void expect_description(rill_tensor *t, const char *start, const void *address)
{
    char expected[400], *text = rill_storage_text(t);
    snprintf(expected, sizeof expected, "%s ptr: %" PRIuPTR " }", start, (uintptr_t)address);
    EXPECT_THAT(text && !strcmp(text, address ? expected : start), "got %s", text);
    free(text);
}

TEST(views_share_a_buffer)
{
    start(NULL);
    rill_tensor *t = matrix(s), *top = rill_narrow(s, t, 0, 0, 1), *row = rill_select(s, t, 0, 1);
    rill_tensor *views[] = {t,
                            top,
                            row,
                            rill_reshape(s, t, RILL_SHAPE(2, 6)),
                            rill_bitcast(s, t, RILL_UINT8, RILL_SHAPE(48)),
                            rill_narrow(s, t, 0, 2, 2)};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        EXPECT(rill_shares_buffer(views[i], top) && rill_shares_buffer(row, views[i]));
    const char *address = storage_of(t).address;
    EXPECT(storage_of(row).address == address + 12 && storage_of(views[4]).address == address);
    float values[3];
    OK(rill_read_as(row, RILL_FLOAT32, values, sizeof values));
    EXPECT_EQ(values[0], 4);
    FAILS(rill_read_as(row, RILL_INT32, values, sizeof values), RILL_ERR_INVALID, "not int32");

    EXPECT(!rill_shares_buffer(t, matrix(s)));
    rill_tensor *none[] = {NULL,
                           rill_exp(s, t),
                           rill_from(s, RILL_FLOAT32, RILL_SHAPE(0), NULL, 0),
                           rill_narrow(s, t, 0, 3, 5),
                           rill_reshape(s, t, RILL_SHAPE(5)),
                           rill_bitcast(s, t, RILL_STRING, RILL_SHAPE(3))};
    for (size_t i = 0; i < COUNT_OF(none); i++)
        EXPECT(!rill_shares_buffer(none[i], none[i]) && !rill_shares_buffer(t, none[i]));
}

TEST(references_are_counted)
{
    start(NULL);
    rill_scope *inner = rill_scope_inner(s);
    rill_tensor *t = matrix(inner);
    EXPECT(storage_of(t).references == 1 && storage_of(t).single_reference);
    rill_tensor *flat = rill_reshape(inner, t, RILL_SHAPE(12));
    EXPECT(storage_of(flat).references == 2 && !storage_of(t).single_reference);
    rill_tensor *rest = rill_narrow(s, t, 0, 1, 4);
    rill_storage slice = storage_of(rest);
    EXPECT(slice.references == -1 && !slice.single_reference && storage_of(t).references == 3);
    EXPECT(slice.total_bytes == 36 && slice.requested_bytes == 48 && slice.allocated_bytes == 36);
    EXPECT(!slice.aligned && storage_of(t).aligned && !slice.allocation_id);
    rill_scope_free(inner);
    EXPECT(storage_of(rest).single_reference && *(const float *)slice.address == 4);
}

TEST(every_kind_of_storage_is_described)
{
    start(NULL);
    rill_tensor *held = rill_exp(s, matrix(s));
    rill_storage storage = storage_of(held);
    EXPECT(!storage.initialized && !storage.address && !storage.single_reference);
    EXPECT(storage.total_bytes == 48 && !storage.references && !*storage.allocator);
    expect_description(held, "dtype: DT_FLOAT shape { dim { size: 4 } dim { size: 3 } }", NULL);
    OK(rill_start(held));
    storage = storage_of(held);
    EXPECT(storage.initialized && !strcmp(storage.allocator, "rill"));
    expect_description(rill_select(s, held, 0, 1),
                       "dtype: DT_FLOAT shape { dim { size: 3 } } allocation_description { "
                       "requested_bytes: 48 allocator_name: \"rill\"",
                       storage.address);
    EXPECT_EQ(storage_of(rill_to_reduced_precision(s, held)).total_bytes, 24);

    storage = storage_of(rill_zeros(s, RILL_FLOAT32, RILL_SHAPE(0)));
    EXPECT(storage.initialized && storage.aligned && !storage.address && !storage.single_reference);

    rill_string words[] = {{"ab", 2}, {"cde", 3}};
    rill_tensor *strings = rill_from(s, RILL_STRING, RILL_SHAPE(2), words, sizeof words);
    EXPECT_EQ(storage_of(strings).total_bytes, 53);
    EXPECT(storage_of(rill_select(s, strings, 0, 1)).aligned);
    rill_tensor *many = rill_broadcast_to(s, strings, RILL_SHAPE(INT64_C(1) << 40, 2));
    EXPECT_EQ(storage_of(many).total_bytes, INT64_C(53) << 40);

    static const _Alignas(64) int32_t mine[3];
    rill_tensor *adopted = rill_adopt(s, RILL_INT32, RILL_SHAPE(2), mine + 1, 8, NULL, NULL);
    storage = storage_of(adopted);
    EXPECT(storage.address == mine + 1 && !storage.aligned && !storage.single_reference);
    EXPECT(!strcmp(storage.allocator, "caller"));
    EXPECT(rill_shares_buffer(adopted, rill_select(s, adopted, 0, 0)));
}

TEST_IF(storage_on_a_device_has_no_address, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = "opencl:0", .strict = 1));
    rill_tensor *t = rill_exp(s, matrix(s));
    OK(rill_start(t));
    rill_storage storage = storage_of(t);
    EXPECT(storage.initialized && !storage.address && !strcmp(storage.allocator, "opencl:0"));
}

TEST(storage_structs_may_be_older_or_wrong)
{
    start(NULL);
    rill_storage older = {offsetof(rill_storage, requested_bytes), .requested_bytes = 7};
    OK(rill_storage_of(matrix(s), &older));
    EXPECT(older.total_bytes == 48 && older.requested_bytes == 7 && older.size < sizeof older);
    FAILS(rill_storage_of(matrix(s), &(rill_storage){0}), RILL_ERR_INVALID, "rill_storage.size");
    FAILS(rill_storage_of(matrix(s), NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_storage_of(NULL, &older), RILL_ERR_INVALID, "rill_storage_of");
    REFUSED(rill_storage_text(rill_error(s, RILL_ERR_IO, "the first cause")), "the first cause");
    FAILS(rill_allocator_usage(rt, NULL, NULL), RILL_ERR_INVALID, "rill_allocator.track");
    FAILS(rill_allocator_usage(NULL, NULL, NULL), RILL_ERR_INVALID, "NULL");
}

/* ---- Allocators ---- */

static struct heap {
    atomic_size_t calls, bytes;
    size_t skew;
    bool exhausted;
} heap;

static void *allocate(size_t bytes, void *context)
{
    EXPECT(context == &heap && bytes > 0 && bytes % 64 == 0);
    heap.calls++;
    if (heap.exhausted)
        return NULL;
    heap.bytes += bytes;
    return (char *)aligned_alloc(64, bytes) + heap.skew;
}

static void release(void *memory, size_t bytes, void *context)
{
    EXPECT(context == &heap);
    heap.bytes -= bytes;
    free((char *)memory - heap.skew);
}

#define ON_THE_HEAP .allocate = allocate, .release = release, .context = &heap

static void expect_usage(size_t in_use, size_t peak)
{
    size_t now, most;
    OK(rill_allocator_usage(rt, &now, &most));
    EXPECT_EQ(now, in_use);
    EXPECT_EQ(most, peak);
}

TEST(an_allocator_serves_data_even_after_the_runtime)
{
    char name[] = "arena";
    start(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(.name = name, ON_THE_HEAP)));
    name[0] = '\0';
    rill_tensor *t = rill_retain(matrix(s));
    EXPECT(!strcmp(storage_of(t).allocator, "arena") && !storage_of(t).allocation_id);
    OK(SUBMIT(group, set_to_seven, NULL, {fresh(MIB), RILL_WRITE}));
    OK(rill_wait(group));
    EXPECT_EQ(heap.bytes, MIB + 64);
    stop();
    EXPECT_EQ(heap.bytes, 64);
    rill_release(t);
    EXPECT_EQ(heap.bytes, 0);
}

TEST(an_allocator_may_fail)
{
    start(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(ON_THE_HEAP, .track = 1)));
    heap.exhausted = true;
    FAILS(rill_eval(matrix(s)), RILL_ERR_MEMORY, "64 bytes from the allocator \"user\"");
    heap.exhausted = false;
    heap.skew = 16;
    FAILS(rill_eval(matrix(s)), RILL_ERR_INVALID, "not aligned to 64 bytes");
    EXPECT_EQ(heap.bytes, 0);
    expect_usage(0, 0);
    heap.skew = 0;
    OK(rill_eval(matrix(s)));
}

TEST(a_bad_allocator_is_refused)
{
    char name[65] = "";
    memset(name, 'a', 64);
#define WITH(...) rill_runtime_new(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(__VA_ARGS__)))
    REFUSED(WITH(.allocate = allocate), "both `allocate` and `release`");
    REFUSED(WITH(.release = release), "both `allocate` and `release`");
    REFUSED(WITH(.track = 2), "track is 2");
    REFUSED(WITH(.name = name), "63 printable");
    REFUSED(WITH(.name = "a\"b"), "no quote");
    REFUSED(rill_runtime_new(RILL_OPTIONS(.allocator = &(rill_allocator){0})),
            "rill_allocator.size is 0");
}

TEST(no_elements_take_no_memory)
{
    start(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(ON_THE_HEAP, .track = 1)));
    OK(rill_eval(rill_exp(s, rill_from(s, RILL_FLOAT32, RILL_SHAPE(2, 0), NULL, 0))));
    rill_data *empty = fresh(0), *blocks[2];
    OK(rill_data_write(empty, NULL, 0));
    OK(rill_data_split(empty, 2, NULL, blocks));
    OK(rill_data_join(empty));
    OK(rill_data_read(empty, NULL, 0));
    rill_data_release(blocks[0]);
    rill_data_release(blocks[1]);
    EXPECT_EQ(heap.calls, 0);
    expect_usage(0, 0);
}

TEST_EACH(allocations_are_tracked, 2, ANYWHERE)
{
    const rill_allocator *own = RILL_ALLOCATOR(.track = 1);
    const rill_allocator *users = RILL_ALLOCATOR(.name = "rill", ON_THE_HEAP, .track = 1);
    start(RILL_OPTIONS(.workers = 1, .allocator = variant ? users : own));
    rill_tensor *first = matrix(s), *second = matrix(s);
    rill_storage slice = storage_of(rill_select(s, second, 0, 0));
    EXPECT(slice.allocation_id == 2 && slice.allocated_bytes == 64);
    expect_description(first,
                       "dtype: DT_FLOAT shape { dim { size: 4 } dim { size: 3 } } "
                       "allocation_description { requested_bytes: 48 allocated_bytes: 64 "
                       "allocator_name: \"rill\" allocation_id: 1 has_single_reference: true",
                       storage_of(first).address);
    expect_usage(128, 128);
    rill_scope_clear(s);
    expect_usage(0, 128);
    for (int64_t bytes = 65537; bytes < 50000000; bytes *= 3, rill_scope_clear(s)) {
        rill_tensor *large = rill_full(s, RILL_UINT8, RILL_SHAPE(bytes), 1);
        OK(rill_eval(large));
        size_t taken =
            variant ? heap.bytes : rt->memory.pool.held - rt->memory.pool.shelves->spare_bytes;
        EXPECT_EQ(storage_of(large).allocated_bytes, taken);
        expect_usage(taken, taken);
    }
}

TEST(tracking_adds_up_across_workers)
{
    start(RILL_OPTIONS(.workers = 4, .allocator = RILL_ALLOCATOR(ON_THE_HEAP, .track = 1)));
    for (int i = 0; i < 1000; i++)
        OK(SUBMIT(group, set_to_seven, NULL, {fresh(8), RILL_WRITE}));
    OK(rill_wait(group));
    expect_usage(64000, 64000);
    EXPECT_EQ(storage_of(matrix(s)).allocation_id, 1001);
}

/* ---- The log ---- */

static char latest[8192];
static size_t n_lines;

static void keep_line(const char *line, void *context UNUSED)
{
    snprintf(latest, sizeof latest, "%s", line);
    n_lines++;
}

TEST(allocations_and_releases_are_logged)
{
    start(RILL_OPTIONS(.workers = 1, .allocator = RILL_ALLOCATOR(.log = keep_line)));
    matrix(s);
    EXPECT_TEXT(latest, "__LOG_MEMORY__ MemoryLogTensorAllocation { step_id: 0 kernel_name: "
                        "\"rill_from\" tensor { dtype: DT_FLOAT shape { dim { size: 4 } dim { "
                        "size: 3 } } allocation_description { requested_bytes: 48 allocated_bytes: "
                        "64 allocator_name: \"rill\" allocation_id: 1 has_single_reference: true "
                        "ptr: ");
    rill_scope_clear(s);
    EXPECT_TEXT(latest, "__LOG_MEMORY__ MemoryLogTensorDeallocation { allocation_id: 1 "
                        "allocator_name: \"rill\" }");
    OK(rill_eval(rill_exp(s, rill_ones(s, RILL_FLOAT32, RILL_SHAPE_SCALAR))));
    EXPECT_TEXT(latest, "step_id: 1 kernel_name: \"exp\" tensor { dtype: DT_FLOAT shape { } ");
    OK(rill_data_write(fresh(8), &(int64_t){1}, 8));
    EXPECT_TEXT(latest, "step_id: -6 kernel_name: \"Unknown\" tensor { allocation_description { "
                        "requested_bytes: 8 ");

    rill_dims dims = {0};
    OK(rill_dims_fit(&dims, RILL_MAX_RANK, RILL_FIT_PADDED));
    rill_from(s, RILL_FLOAT8_E4M3B11FNUZ, rill_dims_shape(&dims), "", 1);
    EXPECT_TEXT(latest, "DT_FLOAT8_E4M3B11FNUZ");
    EXPECT(!strcmp(latest + strlen(latest) - 6, " } } }"));
    rill_from(s, RILL_FLOAT32, RILL_SHAPE(0), NULL, 0);
    stop();
    EXPECT_EQ(n_lines, 8);
}
