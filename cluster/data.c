/* Messages and collectives of data. */
#include "cluster/arguments.h"
#include "cluster/owners.h"
#include "cluster/submit.h"

static rill_status check_data(const rill_data *data)
{
    return data ? RILL_OK : fail_null("a datum", " is NULL");
}

static rill_status check_whole(const rill_mpi *mpi, const rill_data *whole, const rill_data *part)
{
    size_t bytes = rill_data_size(whole), ranks = (size_t)mpi->size;
    if (check_data(whole) || check_data(part))
        return RILL_ERR_INVALID;
    if (bytes % ranks == 0 && bytes / ranks == rill_data_size(part))
        return RILL_OK;
    return rill_fail(RILL_ERR_INVALID, "a whole of %zu bytes is not %zu parts of %zu", bytes, ranks,
                     rill_data_size(part));
}

static inline rill_status submit(struct exchange *x, rill_status status, rill_group *group,
                                 rill_data *in, rill_data *out, const char *function)
{
    const rill_data *part = x->verb == ALL_GATHER || !out ? in : out;
    if (status || (status = check_data(part)) || (status = check_dense(in)) ||
        (status = check_dense(out)))
        return exchange_refuse(x, group, out, status, function);
    x->transfer.size = rill_data_size(part);
    if (x->verb > RECEIVE)
        exchange_describe(x, x->transfer.size, NULL);
    return (x->verb == RECEIVE ? exchange_submit : exchange_submit_promptly)(x, group, in, out);
}

rill_status rill_mpi_send(rill_mpi *mpi, rill_group *group, rill_data *data, int to, uint64_t tag)
{
    struct exchange x;
    return mpi ? submit(&x, exchange_tagged(&x, mpi, SEND, to, tag), group, data, NULL, __func__)
               : refuse_null(__func__);
}

rill_status rill_mpi_receive(rill_mpi *mpi, rill_group *group, rill_data *data, int from,
                             uint64_t tag)
{
    struct exchange x;
    return mpi ? submit(&x, exchange_tagged(&x, mpi, RECEIVE, from, tag), group, NULL, data,
                        __func__)
               : refuse_null(__func__);
}

rill_status rill_mpi_broadcast(rill_mpi *mpi, rill_group *group, rill_data *data, int root)
{
    if (!mpi)
        return refuse_null(__func__);
    struct exchange x;
    bool is_root = root == mpi->rank;
    owned_forget_copies(mpi, data);
    return submit(&x, exchange_collective(&x, mpi, BROADCAST, root), group, is_root ? data : NULL,
                  is_root ? NULL : data, __func__);
}

rill_status rill_mpi_all_reduce(rill_mpi *mpi, rill_group *group, rill_data *data, rill_dtype dtype,
                                rill_mpi_op op)
{
    if (!mpi)
        return refuse_null(__func__);
    struct exchange x;
    exchange_collective(&x, mpi, ALL_REDUCE, 0);
    rill_status status = exchange_set_op(&x, dtype, op);
    if (!status && rill_data_size(data) % rill_dtype_size(dtype))
        status = rill_fail(RILL_ERR_INVALID, "%zu bytes are no whole number of %s",
                           rill_data_size(data), rill_dtype_name(dtype));
    owned_forget_copies(mpi, data);
    return submit(&x, status, group, data, data, __func__);
}

rill_status rill_mpi_all_gather(rill_mpi *mpi, rill_group *group, rill_data *part, rill_data *whole)
{
    if (!mpi)
        return refuse_null(__func__);
    struct exchange x;
    exchange_collective(&x, mpi, ALL_GATHER, 0);
    owned_forget_copies(mpi, whole);
    return submit(&x, check_whole(mpi, whole, part), group, part, whole, __func__);
}

rill_status rill_mpi_scatter(rill_mpi *mpi, rill_group *group, rill_data *whole, rill_data *part,
                             int root)
{
    if (!mpi)
        return refuse_null(__func__);
    struct exchange x;
    rill_status status = exchange_collective(&x, mpi, SCATTER, root);
    if (root == mpi->rank)
        status = check_whole(mpi, whole, part);
    owned_forget_copies(mpi, part);
    return submit(&x, status, group, root == mpi->rank ? whole : NULL, part, __func__);
}
