#include "cluster/exchange.h"

#include "cluster/combine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const verb_names[] = {"send",       "receive",    "broadcast",
                                  "all-reduce", "all-gather", "scatter"};
static const char *const op_names[] = {NULL, "sum", "product", "minimum", "maximum"};

/* ---- Its place in the order ---- */

void exchange_at(struct exchange *x, rill_mpi *mpi, enum verb verb, struct address address)
{
    x->transfer = (struct transfer){address, .sends = verb == SEND};
    x->mpi = mpi;
    x->call = NULL;
    x->verb = (uint8_t)verb;
    x->dtype = x->op = 0;
    x->has_place = true;
    x->layout[0] = '\0';
}

/* A report joins the ends of a message by its number, so under a trace those never restart. */
rill_status exchange_tagged(struct exchange *x, rill_mpi *mpi, enum verb verb, int peer,
                            uint64_t tag)
{
    exchange_at(x, mpi, verb, (struct address){peer, TAGGED, tag});
    x->has_place = false;
    if (check_rank(mpi, peer))
        return RILL_ERR_INVALID;
    x->has_place = engine_number(mpi->engine, &x->transfer.address, verb == SEND, mpi->is_traced);
    return x->has_place ? RILL_OK : rill_fail(RILL_ERR_MEMORY, "out of memory for a new tag");
}

void exchange_owned(struct exchange *x, rill_mpi *mpi, enum verb verb, int peer)
{
    uint64_t *count = verb == SEND ? &mpi->peers[peer].sent : &mpi->peers[peer].received;
    exchange_at(x, mpi, verb, (struct address){peer, OWNED, 0, (*count)++});
}

rill_status exchange_collective(struct exchange *x, rill_mpi *mpi, enum verb verb, int root)
{
    exchange_at(x, mpi, verb, (struct address){root, COLLECTIVE, 0, mpi->collectives++});
    return check_rank(mpi, root);
}

/* ---- What it is ---- */

rill_status exchange_set_op(struct exchange *x, rill_dtype dtype, rill_mpi_op op)
{
    if (op < RILL_MPI_SUM || op > RILL_MPI_MAX || !rill_dtype_name(dtype))
        return rill_fail(RILL_ERR_INVALID, "the op %d or the dtype %d is unknown", (int)op,
                         (int)dtype);
    if (!combiner(dtype, op))
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s has no %s over ranks", rill_dtype_name(dtype),
                         op_names[op]);
    x->dtype = (uint8_t)dtype;
    x->op = (uint8_t)op;
    return RILL_OK;
}

/* These two return the end of the text. snprintf() would take a fifth of a small all-reduce. */
static char *put_text(char *at, const char *end, const char *text)
{
    while (at < end && *text)
        *at++ = *text++;
    return at;
}

static char *put_number(char *at, const char *end, size_t number)
{
    char digits[24], *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return put_text(at, end, first);
}

/* A collective's is like "broadcast from 2 of 64 bytes", or "sum of 8 bytes of int64". */
void exchange_describe(struct exchange *x, size_t size, const char *what)
{
    x->transfer.size = size;
    char *at = x->layout, *end = at + LAYOUT_SIZE - 1;
    if (x->verb > RECEIVE) {
        at = put_text(at, end, x->op ? op_names[x->op] : verb_names[x->verb]);
        if (x->verb == BROADCAST || x->verb == SCATTER)
            at = put_number(put_text(at, end, " from "), end, (size_t)x->transfer.address.peer);
        at = put_text(at, end, " of ");
    }
    if (what) {
        at = put_text(at, end, what);
    } else if (x->verb > RECEIVE) {
        at = put_text(put_number(at, end, size), end, " bytes");
        if (x->op)
            at = put_text(put_text(at, end, " of "), end, rill_dtype_name(x->dtype));
    }
    *at = '\0';
}

const char *exchange_annotate(const struct exchange *x, char text[ANNOTATION_SIZE])
{
    const struct address *a = &x->transfer.address;
    int here = x->mpi->rank, from = x->verb == SEND ? here : a->peer;
    char route[64] = "collective";
    if (x->verb <= RECEIVE)
        snprintf(route, sizeof route,
                 a->channel <= RELATIVE  ? "%d to %d tag %" PRIu64
                 : a->channel == REFRESH ? "%d to %d again"
                                         : "%d to %d",
                 from, here + a->peer - from, a->tag);
    snprintf(text, ANNOTATION_SIZE, "mpi %s #%" PRIu64 ", %zu bytes", route, a->sequence,
             x->transfer.size);
    return text;
}
