#include "tests/every_op.h"

#include "tests/table.h"

rill_tensor *every_op_operand(void)
{
    return FLOATS(RILL_SHAPE(2, 3), 0.5F, 0.25F, 0.75F, 0.125F, 0.875F, 0.375F);
}

static rill_tensor *as_kind(rill_tensor *x, unsigned accepts)
{
    rill_dtype dtype = accepts & KIND_FLOAT     ? RILL_FLOAT32
                       : accepts & KIND_INTEGER ? RILL_INT32
                       : accepts & KIND_BOOL    ? RILL_BOOL
                                                : RILL_COMPLEX64;
    return rill_astype(s, dtype == RILL_INT32 ? rill_multiply(s, x, rill_scalar(s, 8)) : x, dtype);
}

static rill_tensor *out[3];

/* An op in the table with no line here does not compile. */
/* clang-format off */
#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define LAYOUT RILL_FLOAT32, RILL_SHAPE(2, 3)
#define STREAM &(rill_random){7}
#define ROW F(select, x, 0, 1)
#define IMAGE F(reshape, x, RILL_SHAPE(1, 1, 2, 3))
#define BYTES F(astype, F(multiply, x, F(scalar, 200)), RILL_UINT8)
#define KEY F(astype, F(argmax, ROW, 0, false), RILL_UINT64)
#define TALL F(matrix_transpose, x)
#define SQUARE F(narrow, x, 1, 0, 2)
#define DEFINITE F(matmul, x, TALL)
#define REAL(z) F(real, z) /* a loss is real */
#define TRANSFORM(op, n) REAL(F(op, x, n, -1, RILL_FFT_ORTHO))
#define TRANSFORM_ALL(op) REAL(F(op, x, RILL_SHAPE(3, 4), RILL_AXES(0, 1), RILL_FFT_ORTHO))
#define ALONG(op) F(op, x, RILL_AXES(1), false)

#define USE_clip               F(clip, x, F(scalar, 0.3), ROW)
#define USE_astype             F(astype, x, RILL_FLOAT16)
#define USE_full               F(full, LAYOUT, 2)
#define USE_zeros              F(zeros, LAYOUT)
#define USE_ones               F(ones, LAYOUT)
#define USE_empty              F(empty, RILL_STRING, RILL_SHAPE(2))
#define USE_full_like          F(full_like, x, 2)
#define USE_zeros_like         F(zeros_like, x)
#define USE_ones_like          F(ones_like, x)
#define USE_empty_like         F(empty_like, x)
#define USE_arange             F(arange, RILL_INT32, 9, 0, -2)
#define USE_linspace           F(linspace, RILL_FLOAT32, 0, 1, 5, true)
#define USE_eye                F(eye, RILL_FLOAT32, 2, 3, 1)
#define USE_random_bits        F(random_bits, STREAM, RILL_SHAPE(5))
#define USE_random_uniform     F(random_uniform, STREAM, LAYOUT)
#define USE_random_normal      F(random_normal, STREAM, LAYOUT)
#define USE_random_integers    F(random_integers, STREAM, RILL_INT8, RILL_SHAPE(5), -3, 4)
#define USE_random_permutation F(random_permutation, STREAM, 70)
#define USE_key_split          F(key_split, KEY, 3)
#define USE_key_bits           F(key_bits, KEY, RILL_SHAPE(5))
#define USE_key_uniform        F(key_uniform, KEY, LAYOUT)
#define USE_key_normal         F(key_normal, KEY, LAYOUT)
#define USE_key_integers       F(key_integers, KEY, RILL_INT8, RILL_SHAPE(5), -3, 4)
#define USE_reshape            F(reshape, F(matrix_transpose, x), RILL_SHAPE(-1))
#define USE_broadcast_to       F(broadcast_to, x, RILL_SHAPE(4, 2, 3))
#define USE_broadcast_arrays   (F(broadcast_arrays, LIST(x, ROW), out), out[1])
#define USE_meshgrid           (F(meshgrid, LIST(ROW, ROW), true, out), out[1])
#define USE_permute_dims       F(permute_dims, x, RILL_AXES(1, 0))
#define USE_matrix_transpose   F(matrix_transpose, x)
#define USE_moveaxis           F(moveaxis, IMAGE, RILL_AXES(3), RILL_AXES(1))
#define USE_expand_dims        F(expand_dims, x, 1)
#define USE_squeeze            F(squeeze, IMAGE, RILL_ALL_AXES)
#define USE_flip               F(flip, x, RILL_ALL_AXES)
#define USE_slice              F(slice, x, 1, RILL_OPEN, RILL_OPEN, -2)
#define USE_narrow             F(narrow, x, 1, 1, 3)
#define USE_select             ROW
#define USE_unstack            (F(unstack, x, 1, out, 3), F(multiply, out[0], out[2]))
#define USE_diagonal           F(diagonal, x, 1)
#define USE_bitcast            F(bitcast, F(flip, x, RILL_ALL_AXES), RILL_UINT8, RILL_SHAPE(24))
#define USE_concat             F(concat, LIST(x, F(exp, x)), 1)
#define USE_stack              F(stack, LIST(x, x), -1)
#define USE_roll               F(roll, x, 1, 1)
#define USE_tile               F(tile, x, RILL_SHAPE(2, 1, 2))
#define USE_repeat             F(repeat, x, INDICES(2, 0, 1), 1)
#define USE_pad                F(pad, x, RILL_SHAPE(1, 2), RILL_SHAPE(0, 4), RILL_PAD_REFLECT, 0)
#define USE_tril               F(tril, x, 0)
#define USE_triu               F(triu, x, 1)
#define USE_take               F(take, x, INDICES(2, -1, 0, 0), 1)
#define USE_take_along_axis    F(take_along_axis, x, F(argmax, x, 1, true), 1)
#define USE_scatter_add        F(scatter_add, x, INDICES(1, 1), x, 0)
#define USE_scatter            F(scatter, x, INDICES(1, 1), F(flip, x, RILL_AXES(1)), 0)
#define USE_slice_update       F(slice_update, x, 0, 0, 1, 1, ROW)
#define USE_narrow_at          F(narrow_at, x, 1, INDICES(1), 2)
#define USE_update_at          F(update_at, x, 1, INDICES(1), F(narrow, x, 1, 0, 2))
#define USE_one_hot            F(one_hot, F(argmax, x, 1, false), 3, RILL_FLOAT32)
#define USE_sort               F(sort, x, 0, true)
#define USE_argsort            F(argsort, x, 1, false)
#define USE_top_k              F(top_k, x, 2, 1, out)
#define USE_searchsorted       F(searchsorted, ROW, x, true, INDICES(0, 2, 1))
#define USE_nonzero            F(nonzero, F(tril, x, 0))
#define USE_unique_values      F(unique_values, x)
#define USE_unique_counts      F(unique_counts, x, out)
#define USE_unique_inverse     F(unique_inverse, x, out)
#define USE_unique_all         F(unique_all, x, out, out + 1, out + 2)
#define USE_bincount           F(bincount, F(floor_divide, BYTES, F(scalar, 64)), x, 256)
#define USE_histogram          F(histogram, x, x, 3, (double[]){0.2, 1}, out)
#define USE_histogram_between  F(histogram_between, x, ROW, F(linspace, RILL_FLOAT32, 0.2, 1, 4, true))
#define USE_count_nonzero      ALONG(count_nonzero)
#define USE_array_equal        F(array_equal, x, x)
#define USE_var                F(var, x, RILL_AXES(1), 1, false)
#define USE_std                F(std, x, RILL_ALL_AXES, 0, true)
#define USE_logsumexp          ALONG(logsumexp)
#define USE_cumulative_sum     F(cumulative_sum, x, 0, true)
#define USE_cumulative_prod    F(cumulative_prod, x, 1, false)
#define USE_diff               F(diff, x, 1, 2, x, NULL)
#define USE_matmul             F(matmul, x, ROW)
#define USE_tensordot          F(tensordot, x, x, RILL_AXES(0), RILL_AXES(0))
#define USE_vecdot             F(vecdot, x, ROW, -1)
#define USE_einsum             F(einsum, "ij,kj,ll->ki", LIST(x, x, F(narrow, x, 1, 0, 2)))
#define USE_outer              F(outer, ROW, F(select, x, 1, 0))
#define USE_cross              F(cross, x, ROW, -1)
#define USE_cholesky           F(cholesky, DEFINITE, true)
#define USE_qr                 (out[0] = F(qr, x, false, out + 1), F(matmul, out[0], out[1]))
#define USE_eigh               (out[0] = F(eigh, DEFINITE, out + 1), F(multiply, out[0], out[1]))
#define USE_eigvalsh           F(eigvalsh, DEFINITE)
#define USE_eig                (out[0] = F(eig, SQUARE, out + 1), REAL(F(multiply, out[0], out[1])))
#define USE_eigvals            REAL(F(eigvals, SQUARE))
#define USE_svd                (out[0] = F(svd, x, false, out + 1, out + 2), \
                                 F(matmul, F(multiply, out[0], out[1]), out[2]))
#define USE_svdvals            F(svdvals, x)
#define USE_solve              F(solve, SQUARE, F(stack, LIST(x, x), 0))
#define USE_solve_triangular   F(solve_triangular, SQUARE, x, true)
#define USE_inv                F(inv, SQUARE)
#define USE_lstsq              F(multiply, F(lstsq, TALL, ROW, NULL, out), \
                                 F(lstsq, F(stop_gradient, F(reshape, x, RILL_SHAPE(6, 1))), \
                                   F(ones, RILL_FLOAT32, RILL_SHAPE(6)), NULL, NULL))
#define USE_pinv               F(pinv, TALL, F(scalar, 0.01))
#define USE_matrix_rank        F(matrix_rank, x, NULL)
#define USE_det                F(det, F(add, F(tile, SQUARE, RILL_SHAPE(2, 2)), \
                                 F(eye, RILL_FLOAT32, 4, 4, 0)))
#define USE_slogdet            (out[0] = F(slogdet, SQUARE, out + 1), F(multiply, out[0], out[1]))
#define USE_trace              F(trace, x, 0)
#define USE_vector_norm        F(vector_norm, x, RILL_AXES(1), false, 3)
#define USE_matrix_norm        F(matrix_norm, x, false, RILL_NORM_FROBENIUS)
#define USE_matrix_power       F(matrix_power, SQUARE, -3)
#define USE_fft                TRANSFORM(fft, 0)
#define USE_ifft               TRANSFORM(ifft, 2)
#define USE_rfft               TRANSFORM(rfft, 4)
#define USE_irfft              TRANSFORM(irfft, 5)
#define USE_hfft               TRANSFORM(hfft, 0)
#define USE_ihfft              TRANSFORM(ihfft, 0)
#define USE_fftn               TRANSFORM_ALL(fftn)
#define USE_ifftn              TRANSFORM_ALL(ifftn)
#define USE_rfftn              TRANSFORM_ALL(rfftn)
#define USE_irfftn             TRANSFORM_ALL(irfftn)
#define USE_fftfreq            F(multiply, x, F(fftfreq, RILL_FLOAT32, 3, 0.5))
#define USE_rfftfreq           F(multiply, x, F(rfftfreq, RILL_FLOAT32, 5, 0.5))
#define USE_fftshift           F(fftshift, x, RILL_ALL_AXES)
#define USE_ifftshift          F(ifftshift, x, RILL_AXES(1))
#define USE_quantize           F(quantize, x, ROW, NULL, RILL_INT8, RILL_QUANTIZATION(.axis = 1))
#define USE_dequantize         F(dequantize, BYTES, F(narrow, x, 1, 0, 2), NULL, \
                                 RILL_QUANTIZATION(.axis = 1, .block = 2))
#define USE_quantize_dynamic   F(quantize_dynamic, x, out, out + 1)
#define USE_integer_matmul     F(integer_matmul, BYTES, F(scalar, 3), F(matrix_transpose, BYTES), NULL)
#define USE_integer_conv       F(integer_conv, F(expand_dims, BYTES, 1), F(scalar, 3), \
                                 F(expand_dims, BYTES, 1), NULL, RILL_CONV(.padding = {1}))
#define USE_block_matmul       F(block_matmul, x, F(reshape, BYTES, RILL_SHAPE(3, 2, 1)), \
                                 F(ones, RILL_FLOAT32, RILL_SHAPE(3, 2)), NULL, 4)
#define USE_softmax            F(softmax, x, 0)
#define USE_log_softmax        F(log_softmax, x, 1)
#define USE_layer_norm         F(layer_norm, x, ROW, ROW, 1e-5)
#define USE_rms_norm           F(rms_norm, x, ROW, 1e-5)
#define USE_dropout            F(dropout, x, KEY, 0.25)
#define USE_cross_entropy      F(cross_entropy, x, INDICES(2, 0))
#define USE_attention          F(attention, x, x, x, NULL, true, 0)
#define USE_cached_attention   F(cached_attention, x, x, x, F(select, INDICES(2), 0, 0), NULL, true, 0)
#define USE_conv               F(conv, IMAGE, F(reshape, x, RILL_SHAPE(2, 1, 1, 3)), F(select, x, 1, 0), \
                                 RILL_CONV(.stride = {1, 2}, .pad_after = {0, 2}))
#define USE_conv_transpose     F(conv_transpose, IMAGE, IMAGE, NULL, RILL_CONV(.stride = {1, 2}))
#define USE_max_pool           F(max_pool, x, RILL_SHAPE(2), RILL_POOL(.ceil_mode = 1))
#define USE_argmax_pool        F(argmax_pool, x, RILL_SHAPE(2, 2), RILL_POOL(.padding = {0, 1}))
#define USE_avg_pool           F(avg_pool, x, RILL_SHAPE(2), RILL_POOL(.ceil_mode = 1))
#define USE_resize             F(resize, x, RILL_SHAPE(4), RILL_RESIZE(.filter = RILL_LINEAR))
#define USE_conv2d             F(conv2d, IMAGE, IMAGE, NULL, RILL_WINDOW(.padding = {1, 1}))
#define USE_max_pool2d         F(max_pool2d, x, 2, 2, RILL_WINDOW(.stride = {1, 1}))
#define USE_avg_pool2d         F(avg_pool2d, x, 2, 2, RILL_WINDOW(.padding = {1, 1}))

#define OPERANDS_1(x) x
#define OPERANDS_2(x) x, F(flip, x, RILL_AXES(0))
#define OPERANDS_3(x) F(less, x, F(scalar, 0.4)), OPERANDS_2(x)
#define OVER_AXES RILL_AXES(1)
#define OVER_AXIS 1
#define CALL(name, expression) static rill_tensor *use_##name(rill_tensor *x UNUSED) { return expression; }
#define CALL_ELEMENTWISE(name, n, accepts, ...) CALL(name, F(name, OPERANDS_##n(as_kind(x, KIND_##accepts))))
#define CALL_REDUCTION(name, over, ...) CALL(name, F(name, x, OVER_##over, false))
#define CALL_COMPOSED(name, ...) CALL(name, USE_##name)
ELEMENTWISE_OPS(CALL_ELEMENTWISE)
REDUCTION_OPS(CALL_REDUCTION)
COMPOSED_OPS(CALL_COMPOSED)

#define ROW_ELEMENTWISE(name, n, accepts, gives, ...) \
    {#name, use_##name, ELEMENTWISE_HAS_GRADIENT(KIND_##accepts, GIVES_##gives), true},
#define ROW_REDUCTION(name, over, kernel, accepts, gives, ...) \
    {#name, use_##name, REDUCTION_HAS_GRADIENT(GIVES_##gives), true},
#define ROW_COMPOSED(name, family, accepts, has_gradient) \
    {#name, use_##name, has_gradient, FAMILY_##family > FAMILY_RANDOM},
const struct use uses[] = {
    ELEMENTWISE_OPS(ROW_ELEMENTWISE) REDUCTION_OPS(ROW_REDUCTION) COMPOSED_OPS(ROW_COMPOSED)
};
/* clang-format on */

const size_t n_uses = COUNT_OF(uses);
