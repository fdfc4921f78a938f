/* Each kernel is written from what rill/backend.h says of it, as plainly as it can be. */
#include "tests/quantized_plugin.h"

static int64_t place_of(const rill_operand *x, const int64_t at[], size_t rank)
{
    int64_t place = x->offset;
    for (size_t i = 0; i < rank; i++)
        place += at[i] * x->strides[i];
    return place;
}

static int integer_at(const void *buffer, rill_dtype dtype, int64_t place)
{
    int byte = ((const uint8_t *)buffer)[place];
    switch (dtype) {
    case RILL_INT8: return (byte ^ 128) - 128;
    case RILL_INT4: return ((byte & 15) ^ 8) - 8;
    case RILL_UINT4: return byte & 15;
    default: return byte;
    }
}

/* An absent operand is 0. */
static int integer_of(const rill_operand *x, rill_dtype dtype, void *const buffers[],
                      const int64_t at[], size_t rank)
{
    return x->buffer ? integer_at(buffers[x->buffer], dtype, place_of(x, at, rank)) : 0;
}

/* The index in `dims` of element `n`, in row-major order. False if there are not that many. */
static bool find_index(int64_t n, const int64_t dims[], size_t rank, int64_t at[])
{
    for (; rank-- > 0; n /= dims[rank])
        at[rank] = n % dims[rank];
    return n == 0;
}

static int matrix_at(const rill_matrix *x, rill_dtype dtype, void *const buffers[], int64_t start,
                     int64_t row, int64_t column)
{
    return integer_at(buffers[x->batch.buffer], dtype,
                      start + (x->transposed ? column * x->lead + row : row * x->lead + column));
}

static void integer_matmul(const rill_product *p, const rill_integer_factors *f,
                           void *const buffers[])
{
    int32_t *y = buffers[0];
    int64_t at[RILL_MAX_RANK];
    for (int64_t matrix = 0; find_index(matrix, p->dims, p->rank, at); matrix++) {
        int64_t a = place_of(&p->a.batch, at, p->rank), b = place_of(&p->b.batch, at, p->rank);
        for (int64_t i = 0; i < p->m * p->n; i++, y++) {
            int64_t row = at[p->rank] = i / p->n;
            int a_zero = integer_of(&f->a_zero, f->a_dtype, buffers, at, p->rank + 1);
            int64_t column = at[p->rank] = i % p->n;
            int b_zero = integer_of(&f->b_zero, f->b_dtype, buffers, at, p->rank + 1);
            *y = 0;
            for (int64_t k = 0; k < p->k; k++)
                *y += (matrix_at(&p->a, f->a_dtype, buffers, a, row, k) - a_zero) *
                      (matrix_at(&p->b, f->b_dtype, buffers, b, k, column) - b_zero);
        }
    }
}

static void integer_conv(const rill_windows *w, const rill_integer_factors *f,
                         void *const buffers[])
{
    const rill_window_axis *axes = w->axes;
    const int64_t dims[] = {w->images, w->outputs, axes[0].output, axes[1].output, axes[2].output};
    const int64_t terms[] = {w->channels / w->groups, axes[0].size, axes[1].size, axes[2].size};
    int32_t *y = buffers[0];
    int64_t at[5], weight[5];
    for (int64_t n = 0; find_index(n, dims, 5, at); n++) {
        int x_zero = integer_of(&f->a_zero, f->a_dtype, buffers, at, 0);
        int w_zero = integer_of(&f->b_zero, f->b_dtype, buffers, &at[1], 1);
        weight[0] = at[1];
        y[n] = 0;
        for (int64_t term = 0; find_index(term, terms, 4, weight + 1); term++) {
            int64_t value[5] = {at[0], at[1] / (w->outputs / w->groups) * terms[0] + weight[1]};
            bool inside = true;
            for (size_t i = 0; i < 3; i++) {
                value[2 + i] =
                    at[2 + i] * axes[i].stride + weight[2 + i] * axes[i].dilation - axes[i].before;
                inside &= value[2 + i] >= 0 && value[2 + i] < axes[i].input;
            }
            if (inside)
                y[n] += (integer_of(&w->values, f->a_dtype, buffers, value, 5) - x_zero) *
                        (integer_of(&w->weights, f->b_dtype, buffers, weight, 5) - w_zero);
        }
    }
}

static float float_of(const rill_operand *x, void *const buffers[], int64_t row, int64_t column)
{
    return ((const float *)buffers[x->buffer])[place_of(x, (int64_t[]){row, column}, 2)];
}

/* Value `n` along the last axis. */
static float unpacked(const rill_operand *x, void *const buffers[], int64_t bits, int64_t at[],
                      size_t rank, int64_t n)
{
    at[rank - 1] = n * bits / 8;
    return (float)((integer_of(x, RILL_UINT8, buffers, at, rank) >> n * bits % 8) % (1 << bits));
}

static float weight_of(const rill_block_product *p, void *const buffers[], int64_t row, int64_t k)
{
    int64_t block = k / p->block;
    float zero = p->zero_dtype == RILL_UINT8
                     ? unpacked(&p->zero_points, buffers, p->bits, (int64_t[2]){row}, 2, block)
                 : p->zero_points.buffer ? float_of(&p->zero_points, buffers, row, block)
                                         : (float)(1 << p->bits) / 2;
    float q = unpacked(&p->packed, buffers, p->bits, (int64_t[3]){row, block}, 3, k % p->block);
    return (q - zero) * float_of(&p->scales, buffers, row, block);
}

static void block_matmul(const rill_block_product *p, void *const buffers[])
{
    float *y = buffers[0];
    for (int64_t i = 0; i < p->m * p->n; i++) {
        y[i] = 0;
        for (int64_t k = 0; k < p->k; k++)
            y[i] += float_of(&p->values, buffers, i / p->n, k) * weight_of(p, buffers, i % p->n, k);
    }
}

bool quantized_accepts(const rill_kernel *kernel)
{
    if (kernel->kind != RILL_KERNEL_BLOCK_MATMUL)
        return kernel->kind == RILL_KERNEL_INTEGER_MATMUL ||
               kernel->kind == RILL_KERNEL_INTEGER_CONV;
    rill_dtype zero = kernel->blocks->zero_dtype;
    return kernel->dtype == RILL_FLOAT32 && kernel->blocks->scale_dtype == RILL_FLOAT32 &&
           (!zero || zero == RILL_UINT8 || zero == RILL_FLOAT32);
}

void quantized_run(const rill_kernel *kernel, void *const buffers[])
{
    if (kernel->kind == RILL_KERNEL_INTEGER_MATMUL)
        integer_matmul(kernel->product, kernel->integers, buffers);
    else if (kernel->kind == RILL_KERNEL_INTEGER_CONV)
        integer_conv(kernel->windows, kernel->integers, buffers);
    else
        block_matmul(kernel->blocks, buffers);
}
