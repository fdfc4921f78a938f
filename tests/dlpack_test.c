/* Trading tensors with other libraries through DLPack. */
#include "formats/dlpack.h"
#include "tests/stored.h"

static atomic_int deleted;

static void count_deletion(struct DLManagedTensorVersioned *managed UNUSED)
{
    deleted++;
}

TEST(dlpack_comes_in_with_any_strides_and_no_copy)
{
    start(NULL);
    static float values[] = {0, 1, 2, 3, 4, 5};
    struct DLManagedTensorVersioned managed = {
        1,
        7,
        NULL,
        count_deletion,
        0,
        {values, DL_CPU, 0, 3, 2, 32, 1, (int64_t[]){2, 1, 3}, (int64_t[]){-3, INT64_MIN, 1}, 12}};
    rill_tensor *t = rill_from_dlpack(s, &managed);
    rill_storage storage = {sizeof storage};
    OK(rill_storage_of(t, &storage));
    EXPECT(storage.address == values + 3);
    EXPECT_VALUES(t, 3, 4, 5, 0, 1, 2);
    managed.tensor.strides = (int64_t[]){-1, 0, 1}; /* they overlap */
    EXPECT_VALUES(rill_square(s, rill_from_dlpack(s, &managed)), 9, 16, 25, 4, 9, 16);
    managed.tensor.strides = NULL, managed.tensor.byte_offset = 0;
    EXPECT_VALUES(rill_from_dlpack(s, &managed), 0, 1, 2, 3, 4, 5);
    EXPECT_EQ(deleted, 0);
    stop();
    EXPECT_EQ(deleted, 3);
}

static void expect_refusal(struct DLManagedTensorVersioned *managed, rill_status status,
                           const char *text)
{
    deleted = 0;
    FAILS(rill_eval(rill_from_dlpack(s, managed)), status, text);
    EXPECT_EQ(deleted, 1);
}

TEST(a_refused_dlpack_tensor_is_deleted_once)
{
    start(NULL);
    static double values[4];
    const struct DLManagedTensorVersioned sound = {
        1, 0, NULL, count_deletion, 0, {values, DL_CPU, 0, 1, 2, 64, 1, (int64_t[]){3}}};
    struct DLManagedTensorVersioned it;
#define EXPECT_REFUSAL(change, status, text) it = sound, change, expect_refusal(&it, status, text)
    EXPECT_REFUSAL(it.major = 2, RILL_ERR_UNSUPPORTED, "version is 2.0");
    EXPECT_REFUSAL(it.tensor.device_type = 2, RILL_ERR_UNSUPPORTED, "not on the host");
    EXPECT_REFUSAL(it.tensor.lanes = 4, RILL_ERR_UNSUPPORTED, "4 lanes");
    EXPECT_REFUSAL(it.tensor.bits = 4, RILL_ERR_UNSUPPORTED, "4 bits");
    EXPECT_REFUSAL(it.tensor.rank = -1, RILL_ERR_INVALID, "rank is -1");
    EXPECT_REFUSAL(it.tensor.data = NULL, RILL_ERR_INVALID, "NULL");
    EXPECT_REFUSAL(it.tensor.byte_offset = 1, RILL_ERR_INVALID, "aligned");
    EXPECT_REFUSAL(it.tensor.strides = (int64_t[]){INT64_MAX}, RILL_ERR_INVALID, "stride");
    REFUSED(rill_to_dlpack(rill_zeros(s, RILL_STRING, RILL_SHAPE(1))), "DLPack cannot hold string");
}

TEST(every_dtype_of_dlpack_goes_out_and_back_copied_or_lent)
{
    start(NULL);
    uint64_t seed = 1;
    for (rill_dtype dtype = 1; (int)dtype <= LAST_DTYPE; dtype++) {
        if (rill_isdtype(dtype, RILL_KIND_QUANTIZED | RILL_KIND_OBJECT))
            continue;
        rill_tensor *t = random_tensor(dtype, RILL_SHAPE(3, 4), &seed, false);
        t = rill_slice(s, rill_matrix_transpose(s, t), 0, RILL_OPEN, RILL_OPEN, -2);
        rill_storage ours = {sizeof ours};
        struct DLManagedTensorVersioned *managed = rill_lend_dlpack(t);
        OK(rill_storage_of(t, &ours));
        EXPECT(managed && managed->flags == DL_READ_ONLY && managed->tensor.data == ours.address);
        expect_same(rill_from_dlpack(s, managed), t);
        expect_same(rill_from_dlpack(s, rill_to_dlpack(t)), t);
        rill_tensor *empty = rill_narrow(s, t, 0, 1, 1);
        expect_same(rill_from_dlpack(s, rill_to_dlpack(empty)), empty);
        expect_same(rill_from_dlpack(s, rill_lend_dlpack(empty)), empty);
    }
}

TEST_IF(writing_to_an_export_changes_no_tensor, ON_EACH_DEVICE)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
    rill_tensor *x = VECTOR(1, 2), *views[] = {x, rill_broadcast_to(s, x, RILL_SHAPE(3, 2))};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        struct DLManagedTensorVersioned *managed = rill_to_dlpack(views[i]);
        EXPECT(managed && managed->flags == DL_IS_COPIED && managed->tensor.strides[0] != 0);
        memset(managed->tensor.data, 0xff,
               (size_t)rill_shape_count(rill_shape_of(views[i])) * sizeof(float));
        managed->deleter(managed);
    }
    EXPECT_VALUES(x, 1, 2);
}

/* As another library wraps what it is lent, and lends that back. */
static void delete_wrapper(struct DLManagedTensorVersioned *wrapper)
{
    struct DLManagedTensorVersioned *inner = wrapper->context;
    inner->deleter(inner);
    free(wrapper);
    deleted++;
}

static rill_tensor *through_a_wrapper(rill_scope *scope, rill_tensor *t)
{
    struct DLManagedTensorVersioned *inner = rill_lend_dlpack(t),
                                    *wrapper = malloc(sizeof *wrapper);
    *wrapper = *inner;
    wrapper->context = inner;
    wrapper->deleter = delete_wrapper;
    return rill_from_dlpack(scope, wrapper);
}

/* Each tensor may keep the one before it alive, until the last lets go of them all. */
TEST_EACH(a_long_chain_of_round_trips_is_freed_without_recursion, 2, ANYWHERE)
{
    enum { TRIPS = 80000 };
    start(NULL);
    rill_tensor *t = rill_retain(VECTOR(1, 2));
    for (int i = 0; i < TRIPS; i++, rill_scope_clear(s)) {
        rill_tensor *next =
            rill_retain(variant ? rill_from_dlpack(s, rill_to_dlpack(t)) : through_a_wrapper(s, t));
        rill_release(t);
        t = next;
    }
    EXPECT_VALUES(t, 1, 2);
    rill_release(t);
    stop();
    EXPECT_EQ(deleted, variant ? 0 : TRIPS);
}

TEST_EACH(an_export_outlives_the_runtime, 2, ON_EACH_DEVICE)
{
    struct DLManagedTensorVersioned *(*give)(rill_tensor *) =
        variant ? rill_lend_dlpack : rill_to_dlpack;
    enum { COUNT = 1 << 18 };
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
    rill_tensor *x = rill_arange(s, RILL_FLOAT32, 0, COUNT, 1);
    struct DLManagedTensorVersioned *all[] = {
        give(x), give(rill_full(s, RILL_FLOAT32, RILL_SHAPE(COUNT), 3)),
        give(rill_to_reduced_precision(s, x))};
    stop();
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        EXPECT(all[i] && all[i]->tensor.bits == 32);
        EXPECT_EQ(((float *)all[i]->tensor.data)[3 * all[i]->tensor.strides[0]], 3);
        all[i]->deleter(all[i]);
    }
}
