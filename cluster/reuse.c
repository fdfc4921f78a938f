/* Reading a cached copy again.
 *
 * An owner may have changed its datum by itself, which no other rank sees. So each such read is a
 * question for the owner, which answers as it passes over the same submit. Nobody need ask, because
 * both ranks count these reads. Nearly every answer is "unchanged", and those travel in bulk.
 *
 * A runner that is ahead of the owner cannot know yet whether it will need a new value. So it puts
 * a tentative task that would receive one before the reader, and withdraws that if it does not.
 */
#include "cluster/exchange.h"
#include "cluster/ticker.h"

#include <stdlib.h>

/* ---- On the owner ---- */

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
    exchange_describe(&x, rill_data_size(data), layout);
    exchange_submit(&x, group, data, NULL);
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

/* ---- On the runner ---- */

struct question {
    struct transfer answer; /* its `call` is the tentative task */
    bool has_changed;
    struct exchange refresh;
    rill_data *copy;
};

static void hear_answer(struct transfer *answer)
{
    struct question *q = (struct question *)answer;
    bool runs = q->refresh.has_place = answer->status || q->has_changed;
    while (rill_call_decide(answer->call, runs)) /* it lacks memory for this thread */
        ticker_nap();
}

/* The receive is a child, so that a trace shows it like any other. */
static rill_status refresh(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    struct question *q = arg;
    if (q->answer.status)
        return rill_fail(q->answer.status, "%s", transfer_cause(&q->answer));
    struct exchange receive = q->refresh;
    q->refresh.has_place = false;
    return exchange_submit(&receive, rill_call_group(call), NULL, q->copy);
}

static void end_question(void *arg, rill_status status)
{
    struct question *q = arg;
    exchange_done(&q->refresh, status);
    free(q->answer.message);
    free(q);
}

/* If it cannot be asked, the copy is marked, because it may be out of date. */
void reuse_ask(rill_mpi *mpi, rill_group *group, rill_data *copy, const char *layout, int owner)
{
    struct address address = {owner, CHANGE, 0, mpi->peers[owner].reused++};
    if (engine_is_confirmed(mpi->engine, owner, address.sequence))
        return;
    struct exchange x;
    exchange_at(&x, mpi, RECEIVE, (struct address){owner, REFRESH, 0, address.sequence});
    exchange_describe(&x, rill_data_size(copy), layout);
    struct question *q = malloc(sizeof *q);
    rill_call *call = NULL;
    if (q) {
        *q = (struct question){{address, &q->has_changed, sizeof(bool), .finish = hear_answer},
                               .refresh = x,
                               .copy = copy};
        rill_submit_tentative(group,
                              RILL_TASK(.name = "refresh", .cpu = refresh, .arg = q,
                                        .access = &(rill_access){copy, RILL_WRITE}, .n_access = 1,
                                        .done = end_question, .priority = URGENT),
                              &call);
    } else {
        exchange_refuse(&x, group, copy, rill_fail(RILL_ERR_MEMORY, "out of memory for a message"),
                        "rill_mpi_submit");
    }
    if (call) {
        q->answer.call = call;
        engine_post(mpi->engine, &q->answer);
    } else {
        engine_abandon(mpi->engine, address, false, RILL_ERR_MEMORY);
    }
    engine_poll(mpi->engine);
}
