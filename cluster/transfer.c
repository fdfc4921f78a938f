#include "cluster/transfer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ON_RANK "on MPI rank "

int address_order(const void *a, const void *b)
{
    const struct address *x = a, *y = b;
    if (x->peer != y->peer)
        return x->peer - y->peer;
    if (x->channel != y->channel)
        return (int)x->channel - (int)y->channel;
    if (x->tag != y->tag)
        return x->tag < y->tag ? -1 : 1;
    return (x->sequence > y->sequence) - (x->sequence < y->sequence);
}

int peer_order(const void *a, const void *b)
{
    return ((const struct address *)a)->peer - ((const struct address *)b)->peer;
}

const char *address_format(char text[ADDRESS_TEXT_SIZE], const struct address *a, int from, int to)
{
    static const char *const nouns[TALLY + 1] = {[TAGGED] = "message",
                                                 [RELATIVE] = "message",
                                                 [OWNED] = "owned value",
                                                 [CHANGE] = "word of cached value",
                                                 [REFRESH] = "cached value",
                                                 [COLLECTIVE] = "a part of collective",
                                                 [QUESTION] = "batch item",
                                                 [ANSWER] = "batch result",
                                                 [CONFIRMATION] = "word of cached value"};
    char tag[32] = "";
    if (a->channel <= RELATIVE)
        snprintf(tag, sizeof tag, " with tag %" PRIu64, a->tag);
    snprintf(text, ADDRESS_TEXT_SIZE, "%s #%" PRIu64 "%s from rank %d to rank %d",
             nouns[a->channel], a->sequence, tag, from, to);
    return text;
}

void transfer_fail(struct transfer *t, rill_status status, const char *format, ...)
{
    if (t->status)
        return;
    va_list args;
    va_start(args, format);
    t->status = status;
    if (vasprintf(&t->message, format, args) < 0)
        t->message = NULL;
    va_end(args);
}

const char *transfer_cause(const struct transfer *t)
{
    return t->message ? t->message : "out of memory for the cause of a failed message";
}

rill_status transfer_result(struct transfer *t)
{
    if (t->status)
        rill_fail(t->status, "%s", transfer_cause(t));
    free(t->message);
    return t->status;
}

static void free_transfer(struct transfer *t)
{
    free(t->message);
    free(t);
}

struct transfer *transfer_of_note(struct address address, const void *bytes, size_t size)
{
    struct transfer *t = malloc(sizeof *t + size);
    if (t)
        *t = (struct transfer){address, size ? memcpy(t + 1, bytes, size) : NULL, size,
                               .finish = free_transfer, .sends = true};
    return t;
}

struct transfer *transfer_discarding(struct address address)
{
    struct transfer *t = malloc(sizeof *t);
    if (t)
        *t = (struct transfer){address, .finish = free_transfer, .status = RILL_ERR_CANCELLED};
    return t;
}

struct transfer *transfer_stand_in(struct transfer *receive)
{
    receive->is_replaced = receive->heir;
    return receive->heir ? receive->heir : transfer_discarding(receive->address);
}

struct transfer *transfer_of_failure(struct address address, int rank, rill_status status)
{
    struct transfer *t = malloc(sizeof *t);
    if (!t)
        return NULL;
    *t = (struct transfer){address, .finish = free_transfer, .sends = true};
    const char *cause = cause_on_rank(rill_last_error());
    if (!strncmp(cause, ON_RANK, strlen(ON_RANK)))
        transfer_fail(t, status, "%s", cause);
    else
        transfer_fail(t, status, ON_RANK "%d: %s", rank, cause);
    return t;
}

const char *cause_on_rank(const char *message)
{
    const char *origin = strstr(message, ON_RANK), *quoted = strstr(message, QUOTE);
    return origin && (!quoted || origin < quoted) ? origin : message;
}
