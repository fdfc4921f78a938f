/* Each family of ops on about 64M elements, in long, square, wide and tall shapes. */
#include "bench/parallelism/cases.h"

#include <err.h>
#include <stdlib.h>

enum { K = 1 << 10, M = 1 << 20, N = 64 * M };

static void *host_floats(void)
{
    static float *floats;
    if (!floats && !(floats = calloc(N, sizeof *floats)))
        errx(1, "out of memory");
    return floats;
}

static rill_tensor *read_back(rill_scope *s, rill_tensor *x)
{
    rill_status status = rill_read(x, host_floats(), N * sizeof(float));
    return status ? rill_error(s, status, "%s", rill_last_error()) : x;
}

static rill_tensor *inverse_of(rill_scope *s, rill_tensor *x)
{
    rill_tensor *inverse;
    rill_unique_inverse(s, x, &inverse);
    return inverse;
}

static rill_tensor *counts_of(rill_scope *s, rill_tensor *x)
{
    rill_tensor *indices, *inverse, *counts;
    rill_unique_all(s, x, &indices, &inverse, &counts);
    return rill_add(s, counts, indices);
}

/* Of the sum of the squares of `y`. */
static rill_tensor *gradient(rill_scope *s, rill_tensor *y, rill_tensor *x)
{
    rill_tensor *result;
    rill_status status = rill_grad(s, rill_square(s, y), &x, 1, &result);
    return status ? rill_error(s, status, "%s", rill_last_error()) : result;
}

/* clang-format off */
#define F32(...) {RILL_FLOAT32, 0, {__VA_ARGS__}}
#define F64(...) {RILL_FLOAT64, 0, {__VA_ARGS__}}
#define C64(...) {RILL_COMPLEX64, 0, {__VA_ARGS__}}
#define BELOW(limit, ...) {RILL_INT64, limit, {__VA_ARGS__}}
#define I32(...) {RILL_INT32, 100, {__VA_ARGS__}}
#define U8(...) {RILL_UINT8, 256, {__VA_ARGS__}}
#define LONG F32(N)
#define SQUARE F32(8 * K, 8 * K)
#define WIDE F32(4, 16 * M)
#define TALL F32(16 * M, 4)
#define IMAGE F32(1, 64, K, K)
#define OP(name, ...) rill_##name(s, __VA_ARGS__)
#define T(x) OP(matrix_transpose, x)
#define ALONG(axis) RILL_AXES(axis), false
#define STREAM &(rill_random){1}
#define NEAR_ONE(x) OP(add, OP(multiply, x, OP(scalar, 1e-5)), OP(scalar, 1))
#define GRADIENT(of, by) ((by) = OP(watch, by), gradient(s, of, by))

#define CASES(X) \
    X(from, "rill_from", OP(from, RILL_FLOAT32, RILL_SHAPE(N), host_floats(), N * sizeof(float)), {0}) \
    X(read, "rill_read", read_back(s, x), LONG) \
    X(arange, "arange", OP(arange, RILL_FLOAT32, 0, N, 1), {0}) \
    X(eye, "eye", OP(eye, RILL_FLOAT32, 8 * K, 8 * K, 0), {0}) \
    X(one_hot, "one_hot", OP(one_hot, x, 64, RILL_FLOAT32), BELOW(64, M)) \
    X(normal, "random_normal", OP(random_normal, STREAM, RILL_FLOAT32, RILL_SHAPE(N)), {0}) \
    X(shuffle, "random_permutation", OP(random_permutation, STREAM, N), {0}) \
    X(dropout, "dropout", OP(dropout, x, OP(scalar, 1), 0.1), LONG) \
    X(map, "map", OP(exp, OP(add, x, x)), LONG) \
    X(turn, "transpose, square", OP(reshape, T(x), RILL_SHAPE(N)), SQUARE) \
    X(turn_wide, "transpose, wide", OP(reshape, T(x), RILL_SHAPE(N)), WIDE) \
    X(turn_tall, "transpose, tall", OP(reshape, T(x), RILL_SHAPE(N)), TALL) \
    X(concat, "concat", OP(concat, (rill_tensor *[]){x, x}, 2, 1), F32(8 * K, 4 * K)) \
    X(pad, "pad, reflected", OP(pad, x, RILL_SHAPE(2, 2), RILL_SHAPE(2, 2), RILL_PAD_REFLECT, 0), SQUARE) \
    X(roll, "roll", OP(roll, x, 5, 0), LONG) \
    X(tile, "tile", OP(tile, x, RILL_SHAPE(8, 8)), F32(K, K)) \
    X(tril, "tril", OP(tril, x, 0), SQUARE) \
    X(update, "slice_update, every other row", OP(slice_update, x, 0, 0, 8 * K, 2, y), SQUARE, F32(4 * K, 8 * K)) \
    X(update_at, "update_at", OP(update_at, x, 0, OP(select, z, 0, 0), y), LONG, F32(N / 2), BELOW(9, 1)) \
    X(repeat, "repeat, by counts", OP(repeat, x, y, 0), F32(N / 2), BELOW(5, N / 2)) \
    X(quantize, "quantize_dynamic", OP(quantize_dynamic, x, &y, &z), LONG) \
    X(dequantize, "dequantize", OP(dequantize, x, OP(select, y, 0, 0), NULL, NULL), U8(N), F32(1)) \
    X(sum, "sum, long", OP(sum, x, ALONG(0)), LONG) \
    X(sum_rows, "sum, square, along rows", OP(sum, x, ALONG(1)), SQUARE) \
    X(sum_down, "sum, square, down", OP(sum, x, ALONG(0)), SQUARE) \
    X(sum_wide, "sum, wide, down", OP(sum, x, ALONG(0)), F32(512, 128 * K)) \
    X(sum_tall, "sum, tall, down", OP(sum, x, ALONG(0)), TALL) \
    X(var_down, "var, square, down", OP(var, x, RILL_AXES(0), 0, false), SQUARE) \
    X(argmax, "argmax, long", OP(argmax, x, 0, false), LONG) \
    X(argmax_down, "argmax, square, down", OP(argmax, x, 0, false), SQUARE) \
    X(argmax_tall, "argmax, tall, along rows", OP(argmax, x, 1, false), TALL) \
    X(equal, "array_equal", OP(array_equal, x, y), LONG, LONG) \
    X(prod, "prod, long", OP(prod, NEAR_ONE(x), ALONG(0)), LONG) \
    X(logsumexp, "logsumexp, long", OP(logsumexp, x, ALONG(0)), LONG) \
    X(diff, "diff", OP(diff, x, 0, 1, NULL, NULL), LONG) \
    X(scan, "cumulative_sum, long", OP(cumulative_sum, x, 0, false), LONG) \
    X(scan_f64, "cumulative_sum, long, float64", OP(cumulative_sum, x, 0, false), F64(N)) \
    X(scan_i64, "cumulative_sum, long, int64", OP(cumulative_sum, x, 0, false), BELOW(9, N)) \
    X(scan_down, "cumulative_sum, square, down", OP(cumulative_sum, x, 0, false), SQUARE) \
    X(scan_wide, "cumulative_sum, wide, along rows", OP(cumulative_sum, x, 1, false), WIDE) \
    X(scan_tall, "cumulative_sum, tall, down", OP(cumulative_sum, x, 0, false), TALL) \
    X(scan_prod, "cumulative_prod, long, float64", OP(cumulative_prod, NEAR_ONE(x), 0, false), F64(N)) \
    X(softmax, "softmax, long", OP(softmax, x, 0), LONG) \
    X(softmax_rows, "softmax, square, along rows", OP(softmax, x, 1), SQUARE) \
    X(softmax_down, "softmax, square, down", OP(softmax, x, 0), SQUARE) \
    X(log_softmax, "log_softmax, wide", OP(log_softmax, x, 1), WIDE) \
    X(entropy, "cross_entropy", OP(cross_entropy, x, y), F32(K, 64 * K), BELOW(64 * K, K)) \
    X(norm, "layer_norm, long", OP(layer_norm, x, NULL, NULL, 1e-5), LONG) \
    X(norm_wide, "layer_norm, wide", OP(layer_norm, x, y, y, 1e-5), WIDE, F32(16 * M)) \
    X(rms, "rms_norm, square", OP(rms_norm, x, y, 1e-5), SQUARE, F32(8 * K)) \
    X(sort, "sort, long", OP(sort, x, 0, false), LONG) \
    X(sort_ties, "sort, long, rounded", OP(sort, OP(round, x), 0, false), LONG) \
    X(sort_rows, "sort, square", OP(sort, x, 1, false), SQUARE) \
    X(sort_wide, "sort, wide", OP(sort, x, 1, false), WIDE) \
    X(sort_down, "sort, tall, down", OP(sort, x, 0, false), TALL) \
    X(argsort, "argsort, long", OP(argsort, x, 0, false), LONG) \
    X(argsort_u8, "argsort, long, uint8", OP(argsort, x, 0, false), U8(N)) \
    X(top, "top_k, 100, long", OP(top_k, x, 100, 0, NULL), LONG) \
    X(top_many, "top_k, 1M, long", OP(top_k, x, M, 0, NULL), LONG) \
    X(top_rows, "top_k, 100, square", OP(top_k, x, 100, 1, NULL), SQUARE) \
    X(unique, "unique_values", OP(unique_values, x), BELOW(M, N)) \
    X(inverse, "unique_inverse", inverse_of(s, x), I32(N)) \
    X(counts, "unique_all", counts_of(s, x), I32(N)) \
    X(search, "searchsorted", OP(searchsorted, OP(sort, y, 0, false), x, false, NULL), LONG, F32(K)) \
    X(nonzero, "nonzero, half true", OP(nonzero, OP(greater, x, OP(scalar, 0))), LONG) \
    X(nonzero_few, "nonzero, square, few true", OP(nonzero, OP(greater, x, OP(scalar, 3))), SQUARE) \
    X(take, "take", OP(take, x, y, 0), F32(M), BELOW(M, N)) \
    X(take_rows, "take, rows", OP(take, x, y, 0), F32(64 * K, 64), BELOW(64 * K, M)) \
    X(take_along, "take_along_axis, square, down", OP(take_along_axis, x, y, 0), SQUARE, BELOW(8 * K, 8 * K, 8 * K)) \
    X(add, "scatter_add, long", OP(scatter_add, x, y, x, 0), LONG, BELOW(N, N)) \
    X(add_sparse, "scatter_add, sparse", OP(scatter_add, x, y, z, 0), LONG, BELOW(N, N / 4), F32(N / 4)) \
    X(add_bins, "scatter_add, 1,000 bins", OP(scatter_add, x, y, z, 0), F32(1000), BELOW(1000, N), LONG) \
    X(add_few, "scatter_add, 4 bins", OP(scatter_add, x, y, z, 0), F32(4), BELOW(4, N), LONG) \
    X(add_few_f64, "scatter_add, 4 bins, float64", OP(scatter_add, x, y, z, 0), F64(4), BELOW(4, N), F64(N)) \
    X(add_few_rows, "scatter_add, 4 rows of 64", OP(scatter_add, x, y, z, 0), F32(4, 64), BELOW(4, M, 1), F32(M, 64)) \
    X(add_counts, "scatter_add, 4 bins, int64", OP(scatter_add, x, y, y, 0), BELOW(9, 4), BELOW(4, N)) \
    X(add_rows, "scatter_add, rows of 64", OP(scatter_add, x, y, z, 0), F32(64 * K, 64), BELOW(64 * K, M, 1), F32(M, 64)) \
    X(add_tall, "scatter_add, rows of 4", OP(scatter_add, x, y, x, 0), TALL, BELOW(16 * M, 16 * M, 1)) \
    X(add_down, "scatter_add, square, down", OP(scatter_add, x, y, x, 0), SQUARE, BELOW(8 * K, 8 * K, 8 * K)) \
    X(put, "scatter, long", OP(scatter, x, y, x, 0), LONG, BELOW(N, N)) \
    X(put_rows, "scatter, rows of 64", OP(scatter, x, y, x, 0), F32(M, 64), BELOW(M, M, 1)) \
    X(put_down, "scatter, square, down", OP(scatter, x, y, x, 0), SQUARE, BELOW(8 * K, 8 * K, 1)) \
    X(dot, "matmul, two vectors", OP(matmul, x, y), LONG, LONG) \
    X(dot_f64, "matmul, two vectors, float64", OP(matmul, x, y), F64(N), F64(N)) \
    X(vecdot, "vecdot", OP(vecdot, x, y, 0), LONG, LONG) \
    X(matvec, "matmul, square by vector", OP(matmul, x, y), SQUARE, F32(8 * K)) \
    X(matvec_turned, "matmul, transposed square by vector", OP(matmul, T(x), y), SQUARE, F32(8 * K)) \
    X(matvec_wide, "matmul, wide by vector", OP(matmul, x, y), F32(K, 64 * K), F32(64 * K)) \
    X(matvec_tall, "matmul, tall by vector", OP(matmul, x, y), TALL, F32(4)) \
    X(matvec_c64, "matmul, square by vector, complex64", OP(matmul, x, y), C64(8 * K, 8 * K), C64(8 * K)) \
    X(vecmat, "matmul, vector by square", OP(matmul, y, x), SQUARE, F32(8 * K)) \
    X(vecmat_turned, "matmul, vector by transposed square", OP(matmul, y, T(x)), SQUARE, F32(8 * K)) \
    X(vecmat_tall, "matmul, vector by 64K x 1K", OP(matmul, y, x), F32(64 * K, K), F32(64 * K)) \
    X(gram, "matmul, 64 x 1M x 64", OP(matmul, T(x), x), F32(M, 64)) \
    X(gram_f64, "matmul, 16 x 4M x 16, float64", OP(matmul, T(x), x), F64(4 * M, 16)) \
    X(skinny, "matmul, 16 x 8K x 8K", OP(matmul, y, x), SQUARE, F32(16, 8 * K)) \
    X(square, "matmul, 8K x 256 x 8K", OP(matmul, x, T(x)), F32(8 * K, 256)) \
    X(square_c64, "matmul, 8K x 64 x 8K, complex64", OP(matmul, x, T(x)), C64(8 * K, 64)) \
    X(batched, "matmul, 16K of 64 x 64 x 64", OP(matmul, x, x), F32(16 * K, 64, 64)) \
    X(whole, "matmul, square by vector, int32", OP(matmul, x, y), I32(8 * K, 8 * K), I32(8 * K)) \
    X(einsum, "einsum, bij,bjk,bk", OP(einsum, "bij,bjk,bk->bi", (rill_tensor *[]){x, x, y}, 3), F32(K, 256, 256), F32(K, 256)) \
    X(bytes, "integer_matmul, 16 x 8K x 8K", OP(integer_matmul, y, NULL, x, NULL), U8(8 * K, 8 * K), U8(16, 8 * K)) \
    X(blocks, "block_matmul, 1 x 8K x 8K", OP(block_matmul, x, y, z, NULL, 4), F32(1, 8 * K), U8(8 * K, 256, 16), F32(8 * K, 256)) \
    X(conv, "conv, one image", OP(conv, x, y, NULL, RILL_CONV(.padding = {1, 1})), IMAGE, F32(16, 64, 3, 3)) \
    X(conv_depth, "conv, depthwise", OP(conv, x, y, NULL, RILL_CONV(.groups = 64)), IMAGE, F32(64, 1, 3, 3)) \
    X(conv_long, "conv, one signal", OP(conv, x, y, NULL, NULL), F32(1, 1, N), F32(1, 1, 5)) \
    X(conv_back, "conv_transpose", OP(conv_transpose, x, y, NULL, RILL_CONV(.stride = {2, 2})), IMAGE, F32(64, 16, 2, 2)) \
    X(conv_bytes, "integer_conv", OP(integer_conv, x, NULL, y, NULL, NULL), U8(1, 64, K, K), U8(16, 64, 3, 3)) \
    X(max_pool, "max_pool", OP(max_pool, x, RILL_SHAPE(2, 2), NULL), IMAGE) \
    X(avg_pool, "avg_pool", OP(avg_pool, x, RILL_SHAPE(2, 2), NULL), IMAGE) \
    X(argmax_pool, "argmax_pool", OP(argmax_pool, x, RILL_SHAPE(2, 2), NULL), IMAGE) \
    X(pool_all, "avg_pool, whole planes", OP(avg_pool, x, RILL_SHAPE(K, K), NULL), IMAGE) \
    X(resize, "resize, one plane", OP(resize, x, RILL_SHAPE(6 * K, 6 * K), RILL_RESIZE(.filter = RILL_LINEAR)), F32(1, 1, 8 * K, 8 * K)) \
    X(attend, "attention, 8K queries and keys", OP(attention, x, x, x, NULL, false, 0.125), F32(1, 1, 8 * K, 64)) \
    X(attend_causal, "attention, 4 causal heads of 4K", OP(attention, x, x, x, NULL, true, 0.125), F32(1, 4, 4 * K, 64)) \
    X(attend_one, "attention, 32 heads of one query", OP(attention, x, y, z, NULL, false, 0.125), F32(1, 32, 1, 128), F32(1, 32, 8 * K, 128), F32(1, 32, 8 * K, 128)) \
    X(attend_long, "attention, one query and 512K keys", OP(attention, x, y, z, NULL, false, 0.125), F32(1, 1, 1, 64), F32(1, 1, 512 * K, 64), F32(1, 1, 512 * K, 64)) \
    X(grad_norm, "gradient of layer_norm, by its gain", GRADIENT(OP(layer_norm, x, y, NULL, 1e-5), y), SQUARE, F32(8 * K)) \
    X(grad_take, "gradient of take, rows", GRADIENT(OP(take, x, y, 0), x), F32(64 * K, 64), BELOW(64 * K, M)) \
    X(grad_conv, "gradient of conv, by its image", GRADIENT(OP(conv, x, y, NULL, NULL), x), IMAGE, F32(16, 64, 3, 3)) \
    X(grad_filters, "gradient of conv, by its filters", GRADIENT(OP(conv, x, y, NULL, NULL), y), IMAGE, F32(16, 64, 3, 3)) \
    X(grad_pool, "gradient of max_pool", GRADIENT(OP(max_pool, x, RILL_SHAPE(2, 2), NULL), x), IMAGE) \
    X(grad_attend, "gradient of attention", GRADIENT(OP(attention, x, x, x, NULL, false, 0.125), x), F32(1, 1, 8 * K, 64))

#define FUNCTION(id, name, result, ...) \
    static rill_tensor *run_##id(rill_scope *s, rill_tensor *x, rill_tensor *y, rill_tensor *z) \
    { \
        (void)x, (void)y, (void)z; \
        return result; \
    }
#define ROW(id, name, result, ...) {name, run_##id, {__VA_ARGS__}},

CASES(FUNCTION)

const struct op_case op_cases[] = {CASES(ROW){0}};
/* clang-format on */
