/* Messages and collectives of tensors. One that gives a tensor is an op on the CPU. */
#include "cluster/arguments.h"
#include "cluster/submit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A shape that is too long for the text ends in a hash of all its sizes. */
static void write_layout(char *text, size_t size, rill_dtype dtype, rill_shape shape)
{
    enum { FOR_A_SIZE = 24, FOR_THE_HASH = 12 };
    uint32_t hash = 0;
    size_t used = (size_t)snprintf(text, size, "%s [", rill_dtype_name(dtype)), shown = 0;
    for (size_t i = 0; i < shape.rank; i++) {
        char dim[FOR_A_SIZE];
        size_t length =
            (size_t)snprintf(dim, sizeof dim, "%s%" PRId64, i ? ", " : "", shape.dims[i]);
        if (shown == i && used + length + FOR_THE_HASH < size) {
            memcpy(text + used, dim, length);
            used += length;
            shown++;
        }
        hash = (hash + (uint32_t)shape.dims[i] + 1) * 16777619;
    }
    snprintf(text + used, size - used, shown < shape.rank ? " #%08" PRIx32 "]" : "]", hash);
}

static rill_status describe(struct exchange *x, rill_dtype dtype, rill_shape shape)
{
    char text[LAYOUT_SIZE - sizeof "broadcast from 1000000 of "];
    int64_t count = rill_shape_count(shape);
    if (!rill_dtype_name(dtype) || count < 0)
        return rill_fail(RILL_ERR_INVALID, "the dtype or the shape is not valid");
    if (rill_isdtype(dtype, RILL_KIND_OBJECT))
        return rill_fail(RILL_ERR_UNSUPPORTED,
                         "%s tensors cannot be sent; send the bytes from rill_save_memory()",
                         rill_dtype_name(dtype));
    write_layout(text, sizeof text, dtype, shape);
    exchange_describe(x, (size_t)count * rill_dtype_size(dtype), text);
    return RILL_OK;
}

rill_status rill_mpi_send_tensor(rill_mpi *mpi, rill_group *group, rill_tensor *t, int to,
                                 uint64_t tag)
{
    if (!mpi)
        return refuse_null(__func__);
    struct exchange x;
    rill_data *data = NULL;
    rill_status status = exchange_tagged(&x, mpi, SEND, to, tag);
    if (!status && !(status = rill_start(t)) &&
        !(status = describe(&x, rill_dtype_of(t), rill_shape_of(t))) && !(data = rill_data_of(t)))
        status = RILL_ERR_MEMORY;
    status = status ? exchange_refuse(&x, group, NULL, status, __func__)
                    : exchange_submit_promptly(&x, group, data, NULL);
    rill_data_release(data);
    return status;
}

/* ---- Those that give a tensor ---- */

struct exchange_op {
    struct exchange exchange;
    rill_dtype dtype; /* the result's; these two last only until it has been made */
    rill_shape shape;
};

static rill_status give_shape(rill_tensor *const operands[], size_t n, rill_dtype *dtype,
                              rill_dims *dims, void *arg)
{
    (void)operands, (void)n;
    const struct exchange_op *op = arg;
    *dtype = op->dtype;
    dims->rank = 0;
    return rill_dims_append(dims, op->shape);
}

static rill_status run(rill_call *call, rill_array result, const rill_array operands[], size_t n,
                       void *exchange)
{
    return exchange_start(exchange, call, n ? operands->elements : NULL, result.elements);
}

/* `t` is NULL if this rank has nothing to give. A `status` is that of the checks so far. */
static rill_tensor *apply(rill_scope *s, struct exchange_op *op, rill_tensor *t, rill_status status)
{
    struct exchange *x = &op->exchange;
    const char *name = verb_names[x->verb];
    rill_scope *inner = status ? NULL : rill_scope_inner(s);
    rill_device *cpu = rill_device_find(x->mpi->rt, "cpu");
    if (!inner || rill_scope_set_device(inner, cpu)) {
        rill_tensor *error =
            rill_error(s, status ? status : RILL_ERR_INVALID, "%s: %s", name, rill_last_error());
        exchange_done(x, rill_status_of(error));
        engine_poll(x->mpi->engine);
        rill_scope_free(inner);
        return error;
    }
    char text[ANNOTATION_SIZE];
    rill_tensor *operand = t && rill_device_of(t) != cpu ? rill_to(inner, t, cpu) : t;
    rill_tensor *result = rill_scope_exit(
        inner, rill_apply(inner,
                          RILL_OP(.name = name, .shape = give_shape, .cpu = run, .arg = op,
                                  .arg_size = sizeof *op, .done = exchange_done, .priority = URGENT,
                                  .flags = RILL_EAGER, .annotation = exchange_annotation(x, text)),
                          &operand, !!t));
    engine_poll(x->mpi->engine);
    return rill_scope_device(s) == cpu ? result : rill_to(s, result, rill_scope_device(s));
}

static rill_tensor *no_handle(rill_scope *s, const char *function)
{
    rill_status status = refuse_null(function);
    return rill_error(s, status, "%s", rill_last_error());
}

rill_tensor *rill_mpi_receive_tensor(rill_mpi *mpi, rill_scope *s, rill_dtype dtype,
                                     rill_shape shape, int from, uint64_t tag)
{
    if (!mpi)
        return no_handle(s, __func__);
    struct exchange_op op = {.dtype = dtype, .shape = shape};
    rill_status status = exchange_tagged(&op.exchange, mpi, RECEIVE, from, tag);
    return apply(s, &op, NULL, status ? status : describe(&op.exchange, dtype, shape));
}

/* For a collective whose result starts out like `t`. */
static rill_status begin(struct exchange_op *op, rill_mpi *mpi, enum verb verb, rill_tensor *t,
                         int root)
{
    op->dtype = rill_dtype_of(t);
    op->shape = rill_shape_of(t);
    rill_status status = exchange_collective(&op->exchange, mpi, verb, root);
    return status ? status : rill_status_of(t);
}

rill_tensor *rill_mpi_broadcast_tensor(rill_mpi *mpi, rill_scope *s, rill_tensor *t, int root)
{
    if (!mpi)
        return no_handle(s, __func__);
    struct exchange_op op;
    rill_status status = begin(&op, mpi, BROADCAST, t, root);
    return apply(s, &op, root == mpi->rank ? t : NULL,
                 status ? status : describe(&op.exchange, op.dtype, op.shape));
}

/* The 16-bit floats are combined as float32, and rounded once. */
rill_tensor *rill_mpi_all_reduce_tensor(rill_mpi *mpi, rill_scope *s, rill_tensor *t,
                                        rill_mpi_op op)
{
    if (!mpi)
        return no_handle(s, __func__);
    rill_dtype dtype = rill_dtype_of(t);
    bool widens = dtype == RILL_FLOAT16 || dtype == RILL_BFLOAT16;
    t = widens ? rill_astype(s, t, RILL_FLOAT32) : t;
    struct exchange_op reduction;
    struct exchange *x = &reduction.exchange;
    rill_status status = begin(&reduction, mpi, ALL_REDUCE, t, 0);
    if (!status && !(status = exchange_set_op(x, reduction.dtype, op)))
        status = describe(x, dtype, reduction.shape);
    x->transfer.size *= widens ? 2 : 1;
    rill_tensor *result = apply(s, &reduction, t, status);
    return widens ? rill_astype(s, result, dtype) : result;
}

rill_tensor *rill_mpi_all_gather_tensor(rill_mpi *mpi, rill_scope *s, rill_tensor *t)
{
    if (!mpi)
        return no_handle(s, __func__);
    struct exchange_op op;
    rill_dims stacked = {1, {mpi->size}};
    rill_status status = begin(&op, mpi, ALL_GATHER, t, 0);
    if (!status && !(status = describe(&op.exchange, op.dtype, op.shape)))
        status = rill_dims_append(&stacked, op.shape);
    op.shape = rill_dims_shape(&stacked);
    return apply(s, &op, t, status);
}

rill_tensor *rill_mpi_scatter_tensor(rill_mpi *mpi, rill_scope *s, rill_tensor *t, int root)
{
    if (!mpi)
        return no_handle(s, __func__);
    struct exchange_op op;
    rill_status status = begin(&op, mpi, SCATTER, t, root);
    if (!status && (op.shape.rank == 0 || op.shape.dims[0] != mpi->size))
        status = rill_fail(RILL_ERR_INVALID, "the first axis must have a size of %d, for the ranks",
                           mpi->size);
    if (!status) {
        op.shape = (rill_shape){op.shape.rank - 1, op.shape.dims + 1};
        status = describe(&op.exchange, op.dtype, op.shape);
    }
    return apply(s, &op, root == mpi->rank ? t : NULL, status);
}
