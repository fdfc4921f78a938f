/* Reading a cached copy again.
 *
 * An owner may have changed its datum by itself, which no other rank sees. So each such read is a
 * question for the owner, which answers as it passes over the same submit. Nobody need ask, because
 * both ranks count these reads. Nearly every answer is "unchanged", and those travel in bulk.
 *
 * A runner that is ahead of the owner cannot know yet whether it will need a new value. So it puts
 * a tentative task that would receive one before the reader, and withdraws that if it does not;
 * see fetch.c.
 */
#include "cluster/reuse.h"

#include "cluster/submit.h"

/* The owner goes on as if the runner had the value, so a cancel here must not keep it back. */
static void send_value(struct exchange *x, rill_group *group, rill_data *data, const char *layout)
{
    x->transfer.is_uncancellable = true;
    exchange_describe(x, rill_data_size(data), layout);
    exchange_submit(x, group, data, NULL);
}

void reuse_send(rill_mpi *mpi, rill_group *group, rill_data *data, const char *layout, int runner)
{
    struct exchange x;
    exchange_owned(&x, mpi, SEND, runner);
    send_value(&x, group, data, layout);
}

static void send_again(rill_mpi *mpi, rill_group *group, rill_data *data, const char *layout,
                       int runner, uint64_t number)
{
    struct transfer *word =
        transfer_of_note((struct address){runner, CHANGE, 0, number}, &(bool){true}, sizeof(bool));
    if (!word) {
        mpi->peers[runner].is_misinformed = true;
        exchange_refuse(NULL, group, NULL,
                        rill_fail(RILL_ERR_MEMORY, "out of memory for a message"),
                        "rill_mpi_submit");
        return;
    }
    engine_post(mpi->engine, word);
    struct exchange x;
    exchange_at(&x, mpi, SEND, (struct address){runner, REFRESH, 0, number});
    send_value(&x, group, data, layout);
}

void reuse_answer(rill_mpi *mpi, rill_group *group, rill_data *data, const char *layout, int runner,
                  bool has_changed)
{
    struct peer *peer = &mpi->peers[runner];
    uint64_t number = peer->lent++;
    if (has_changed)
        send_again(mpi, group, data, layout, runner, number);
    else
        exchange_make_room(mpi, group, runner);
    if (!peer->is_misinformed)
        engine_confirm(mpi->engine, runner, peer->lent);
}
