#include "cluster/letter.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct parcel {
    struct transfer transfer;
    struct engine *engine;
    rill_call *call;
    struct letter letter; /* last, with its contents */
};

/* ---- Contents ---- */

static struct parcel *pack(struct letter letter, const void *data, const char *text,
                           const void *tensor)
{
    letter.text_size = text ? strlen(text) + 1 : 0;
    size_t size = letter.data_size + letter.text_size + letter.tensor_size;
    struct parcel *parcel = malloc(sizeof *parcel + size);
    if (!parcel)
        return NULL;
    *parcel = (struct parcel){{.bytes = &parcel->letter, sizeof letter + size, .sends = true},
                              .letter = letter};
    char *next = (char *)(parcel + 1);
    next = data ? mempcpy(next, data, letter.data_size) : next;
    next = text ? mempcpy(next, text, letter.text_size) : next;
    if (tensor)
        memcpy(next, tensor, letter.tensor_size);
    return parcel;
}

rill_status parcel_of_item(struct parcel **parcel, const rill_batch_item *item, size_t item_size)
{
    void *tensor = NULL;
    size_t size = 0;
    rill_status status =
        item->tensor
            ? rill_save_memory(&(rill_named_tensor){NULL, item->tensor}, 1,
                               RILL_SAVE_OPTIONS(.format = RILL_FORMAT_TENSORPROTO), &tensor, &size)
            : RILL_OK;
    struct letter letter = {item->index,         item->position,
                            item->bytes,         item->data ? item_size : 0,
                            .tensor_size = size, .item_size = item_size};
    if (!status && !(*parcel = pack(letter, item->data, item->name, tensor)))
        status = rill_fail(RILL_ERR_MEMORY, "out of memory for the item's message");
    free(tensor);
    return status;
}

struct parcel *parcel_of_status(rill_status status, const char *message, bool is_last)
{
    return pack((struct letter){.status = (int32_t)status, .is_last = is_last}, NULL, message,
                NULL);
}

struct parcel *parcel_of_greeting(uint64_t fingerprint)
{
    return pack((struct letter){.data_size = sizeof fingerprint}, &fingerprint, NULL, NULL);
}

rill_tensor *letter_tensor(const struct letter *letter, rill_scope *s)
{
    if (!letter->tensor_size)
        return NULL;
    rill_file *file = rill_file_open_memory(
        (const char *)(letter + 1) + letter->data_size + letter->text_size, letter->tensor_size,
        RILL_FILE_OPTIONS(.format = RILL_FORMAT_TENSORPROTO, .max_header = PTRDIFF_MAX));
    rill_tensor *t = file ? rill_file_load(s, file, NULL)
                          : rill_error(s, RILL_ERR_MEMORY, "%s", rill_last_error());
    rill_file_close(file);
    return t;
}

/* ---- Tasks ---- */

static const char *annotation(const rill_mpi *mpi, const struct transfer *t, char *text,
                              size_t size)
{
    if (!rill_trace_is_on(mpi->rt))
        return NULL;
    int from = t->sends ? mpi->rank : t->address.peer;
    snprintf(text, size, "mpi %d to %d batch %" PRIu64 " #%" PRIu64, from,
             mpi->rank + t->address.peer - from, t->address.tag, t->address.sequence);
    return text;
}

static void free_parcel(struct transfer *transfer)
{
    rill_call *call = ((struct parcel *)transfer)->call;
    free(transfer->message);
    free(transfer);
    rill_call_complete(call, RILL_OK);
}

/* It is `done` too, and does nothing the second time. */
static void post_parcel(void *arg, rill_status status)
{
    (void)status;
    struct parcel **parcel = arg;
    if (!*parcel)
        return;
    struct engine *engine = (*parcel)->engine;
    engine_post(engine, &(*parcel)->transfer);
    *parcel = NULL;
    engine_poll(engine);
}

static rill_status send_parcel(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    struct parcel *parcel = *(struct parcel **)arg;
    if (parcel->letter.is_last)
        rill_call_defer(parcel->call = call);
    post_parcel(arg, RILL_OK);
    return RILL_OK;
}

void parcel_send(struct parcel *parcel, rill_mpi *mpi, rill_group *group, struct address address)
{
    char text[96];
    parcel->engine = mpi->engine;
    parcel->transfer.address = address;
    parcel->transfer.finish = free_parcel;
    rill_submit(group,
                RILL_TASK(.name = "send", .cpu = send_parcel, .arg = &parcel,
                          .arg_size = sizeof(struct parcel *), .done = post_parcel,
                          .priority = URGENT,
                          .annotation = annotation(mpi, &parcel->transfer, text, sizeof text)));
}

static void end_delivery(struct transfer *transfer)
{
    rill_call_complete(((struct delivery *)transfer)->call, transfer_result(transfer));
}

static rill_status start_delivery(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    struct delivery *delivery = arg;
    rill_call_defer(delivery->call = call);
    engine_post(delivery->mpi->engine, &delivery->transfer);
    engine_poll(delivery->mpi->engine);
    return RILL_OK;
}

rill_status delivery_submit(struct delivery *delivery, size_t arg_size, rill_group *group,
                            void (*done)(void *delivery, rill_status status))
{
    char text[96];
    struct transfer *t = &delivery->transfer;
    t->takes_any_size = true;
    t->finish = end_delivery;
    return rill_submit(group,
                       RILL_TASK(.name = "receive", .cpu = start_delivery, .arg = delivery,
                                 .arg_size = arg_size, .done = done, .priority = URGENT,
                                 .annotation = annotation(delivery->mpi, t, text, sizeof text)));
}
