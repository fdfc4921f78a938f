/* What an op or a call refuses, and what it then says. */
#include "tests/stored.h"

TEST(a_mistake_names_the_op_and_the_values)
{
    start(NULL);
    int64_t ones[255];
    for (size_t i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
    rill_tensor *x = rill_full(s, RILL_FLOAT32, RILL_SHAPE(2, 3), 1),
                *v = rill_full(s, RILL_FLOAT32, RILL_SHAPE(4), 1);
    rill_tensor *whole = rill_astype(s, x, RILL_INT32),
                *huge = rill_full(s, RILL_FLOAT32, RILL_SHAPE(INT64_C(1) << 40, 1), 0);
    rill_tensor *none = rill_zeros(s, RILL_FLOAT32, RILL_SHAPE(0)),
                *places = rill_zeros(s, RILL_INT64, RILL_SHAPE(4)),
                *image = rill_ones(s, RILL_FLOAT32, RILL_SHAPE(1, 1, 2, 2)),
                *filter = rill_ones(s, RILL_FLOAT32, RILL_SHAPE(1, 2, 1, 1));
    const struct {
        rill_tensor *result;
        const char *message;
    } cases[] = {
        {rill_add(s, x, v), "add: shapes [2, 3] and [4] do not broadcast"},
        {rill_add(s, x, whole), "add: float32 and int32 have no common dtype"},
        {rill_add(s, x, NULL), "add: operand 2 is NULL"},
        {rill_add(s, huge, rill_matrix_transpose(s, huge)), "past the limit"},
        {rill_exp(s, whole), "exp: needs a floating-point dtype, not int32"},
        {rill_where(s, x, x, x), "where: the condition: needs bool, not float32"},
        {rill_astype(s, x, 77), "astype: 77 is not a dtype"},
        {rill_matmul(s, x, x), "matmul: shapes [2, 3] and [2, 3]: the inner sizes differ"},
        {rill_matmul(s, x, rill_scalar(s, 1)), "a scalar"},
        {rill_reshape(s, x, RILL_SHAPE(4, -1)),
         "reshape: shape [2, 3], with 6 elements, cannot become [4, -1]"},
        {rill_reshape(s, x, RILL_SHAPE(-1, -1)), "negative size"},
        {rill_broadcast_to(s, x, RILL_SHAPE(3)),
         "broadcast_to: shape [2, 3] does not broadcast to [3]"},
        {rill_permute_dims(s, x, RILL_AXES(0, 0)), "permute_dims: axis 0 is named twice"},
        {rill_permute_dims(s, x, RILL_AXES(0)), "does not list each axis"},
        {rill_matrix_transpose(s, v), "fewer than 2 axes"},
        {rill_sum(s, x, RILL_AXES(2), false), "sum: axis 2 is out of range for shape [2, 3]"},
        {rill_sum(s, x, RILL_AXES(1, -1), false), "axis 1 is named twice"},
        {rill_sum(s, x, (rill_axes){1, NULL}, false), "NULL"},
        {rill_argmax(s, x, INT64_MIN, false), "argmax: axis -9223372036854775808"},
        {rill_softmax(s, rill_scalar(s, 1), 0), "softmax: axis 0 is out of range for shape []"},
        {rill_layer_norm(s, x, v, NULL, 0), "a gain of shape [4]"},
        {rill_layer_norm(s, x, NULL, NULL, NAN), "eps is nan"},
        {rill_full(s, RILL_FLOAT32, (rill_shape){255, ones}, 0),
         "255 axes are more than the limit of 254"},
        {rill_einsum(s, "...,i", LIST(rill_ones(s, RILL_FLOAT32, (rill_shape){254, ones}), v)),
         "einsum: 255 axes are more than the limit of 254"},
        {rill_full(s, RILL_FLOAT32, RILL_SHAPE(0, INT64_MAX, 2), 0), "past the limit"},
        {rill_from(s, RILL_FLOAT32, RILL_SHAPE(2, 3), ones, 20),
         "float32 of shape [2, 3] takes 24 bytes, not 20"},
        {rill_from(s, RILL_FLOAT32, RILL_SHAPE(1), NULL, 4), "NULL"},
        {rill_astype(s, rill_astype(s, x, RILL_COMPLEX64), RILL_FLOAT32), "choose a part"},
        {rill_bitcast(s, x, RILL_INT8, RILL_SHAPE(6)), "has 24 bytes, and int8 of shape [6] has 6"},
        {rill_arange(s, RILL_INT8, 0, 200, 1), "int8 cannot hold the values from 0 to 199"},
        {rill_arange(s, RILL_INT8, 0, 2, 0), "cannot go from 0 to 2 in steps of 0"},
        {rill_random_integers(s, &(rill_random){0}, RILL_INT8, RILL_SHAPE(1), 0, 129),
         "[0, 129) is empty, or is not within int8"},
        {rill_slice(s, x, 0, 0, 1, 0), "slice: the step is 0"},
        {rill_select(s, x, 1, -4), "index -4 is out of range for axis 1 of shape [2, 3]"},
        {rill_expand_dims(s, x, 3), "a new axis 3 is out of range for shape [2, 3]"},
        {rill_squeeze(s, x, RILL_AXES(1)), "axis 1 of shape [2, 3] is not of size 1"},
        {rill_moveaxis(s, x, RILL_AXES(0, 1), RILL_AXES(0)), "2 axes cannot go to 1 places"},
        {rill_concat(s, LIST(x, rill_matrix_transpose(s, x)), 0), "differ in more than axis 0"},
        {rill_pad(s, v, RILL_SHAPE(1), RILL_SHAPE(1), 99, 0), "99 is not a kind of padding"},
        {rill_pad(s, x, RILL_SHAPE(1), RILL_SHAPE(1, 1), RILL_PAD_EDGE, 0),
         "shape [2, 3] cannot be padded by [1] and [1, 1]"},
        {rill_take(s, none, places, 0), "no index is in range for an axis of size 0"},
        {rill_take_along_axis(s, x, places, 0), "indices of shape [4] do not match shape [2, 3]"},
        {rill_top_k(s, v, 5, 0, NULL), "cannot take 5 from axis 0 of shape [4]"},
        {rill_searchsorted(s, none, v, false, places), "the sorter's shape is [4], not [0]"},
        {rill_diff(s, v, 0, -1, NULL, NULL), "the order is -1"},
        {rill_vecdot(s, x, rill_slice(s, x, 1, 0, 1, 1), -1),
         "shapes [2, 3] and [2, 1] differ along axis -1"},
        {rill_tensordot(s, x, x, RILL_AXES(0, 1), RILL_AXES(0)), "2 axes cannot be paired with 1"},
        {rill_tensordot(s, x, v, RILL_AXES(1), RILL_AXES(0)),
         "axis 1 of shape [2, 3] and axis 0 of shape [4] differ"},
        {rill_einsum(s, NULL, LIST(x)), "einsum: the subscripts are NULL"},
        {rill_einsum(s, "ij,j", LIST(x, v)), "has sizes 3 and 4"},
        {rill_einsum(s, "ij", LIST(x, v)), "\"ij\" does not have 2 operands"},
        {rill_einsum(s, "i", LIST(x)), "does not name the axes of operand"},
        {rill_einsum(s, "i->i?", LIST(v)), "cannot read \"i->i?\" from character"},
        {rill_einsum(s, "i->j", LIST(v)), "has \"j\" twice, or from no operand"},
        {rill_cross_entropy(s, x, places), "labels of shape [2], not [4]"},
        {rill_attention(s, x, rill_matrix_transpose(s, x), x, NULL, false, 1),
         "shapes [2, 3], [3, 2] and [2, 3] are not"},
        {rill_conv2d(s, image, filter, NULL, NULL), "do not suit weights of shape [1, 2, 1, 1]"},
        {rill_conv2d(s, image, image, v, NULL), "a bias of shape [4] does not suit"},
        {rill_max_pool2d(s, image, 3, 3, NULL), "a window of 3 with stride"},
        {rill_to(s, x, NULL), "rill_to: the device is NULL"},
        {rill_error(s, RILL_ERR_FORMAT, "item %d is bad", 3), "item 3 is bad"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rill_tensor *t = cases[i].result;
        rill_status status = rill_status_of(t);
        EXPECT(status && rill_dtype_of(t) == 0 && rill_shape_of(t).rank == 0 &&
               rill_dim(t, 0) == -1);
        rill_tensor *later =
            rill_sum(s, rill_matmul(s, x, rill_add(s, t, cases[0].result)), RILL_ALL_AXES, false);
        FAILS(rill_read(later, ones, 4), status, cases[i].message);
    }
    FAILS(rill_read(x, ones, 8), RILL_ERR_INVALID, "takes 24 bytes, not 8");
    EXPECT(rill_dim(x, -1) == 3 && rill_dim(x, 2) == -1);
    EXPECT_VALUES(rill_sum(s, rill_exp(s, rill_full(s, RILL_FLOAT32, (rill_shape){254, ones}, 0)),
                           RILL_ALL_AXES, true),
                  1);
}

TEST(a_bad_argument_is_named)
{
    start(NULL);
    rill_runtime *other = rill_runtime_new(NULL);
    rill_device *theirs = rill_device_find(other, "cpu");
    rill_data *data = fresh(8), *block;
    FAILS(rill_data_set_reduction(data, NULL, NULL, NULL), RILL_ERR_INVALID, "a function is NULL");
    FAILS(rill_data_split(data, 0, NULL, &block), RILL_ERR_INVALID, "rill_data_split");
    FAILS(rill_data_split(data, 1, NULL, NULL), RILL_ERR_INVALID, "`blocks` is NULL");
    FAILS(rill_data_set_name(data, NULL), RILL_ERR_INVALID, "the name is NULL");
    FAILS(rill_device_count(rt, "cpu", NULL), RILL_ERR_INVALID, "`kind` or `count` is NULL");
    FAILS(rill_wait_for(group, NAN), RILL_ERR_INVALID, "the timeout is NaN");
    FAILS(rill_parallel_for(rt, 1, 0, NULL, NULL), RILL_ERR_INVALID, "the function is NULL");
    FAILS(rill_trace_start(rt, NULL), RILL_ERR_INVALID, "the path is NULL");
    FAILS(rill_device_tune(theirs, 1, NULL, 0), RILL_ERR_INVALID, "no room for the report");
    FAILS(rill_device_tune(theirs, 1, (char[8]){0}, 8), RILL_ERR_UNSUPPORTED, "nothing to tune");
    FAILS(rill_scope_set_device(s, theirs), RILL_ERR_INVALID, "cpu belongs to another runtime");
    FAILS(rill_submit(group, RILL_TASK(.cpu = increment, .device = theirs)), RILL_ERR_INVALID,
          "its device belongs to another runtime");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "its device belongs to another runtime");
    FAILS(rill_read(NULL, &block, 1), RILL_ERR_INVALID, "NULL");
    OK(rill_runtime_free(other));
}
