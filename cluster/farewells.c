#include "cluster/farewells.h"

struct round {
    struct wire *wire;
    bool has_asked_all;
};

static struct transfer *ask_sender(struct transfer *receive, void *context)
{
    struct round *round = context;
    int peer = receive->address.peer;
    bool *is_asked = &round->wire->accounts[peer].is_asked;
    if (!*is_asked)
        *is_asked = wire_tell(round->wire, (struct address){peer, INQUIRY}, RILL_OK, NULL);
    round->has_asked_all &= *is_asked;
    return receive;
}

bool farewells_ask(struct matcher *m)
{
    struct round round = {&m->wire, true};
    receives_visit(&m->expected, ask_sender, &round);
    return round.has_asked_all;
}

/* It goes through the outbox, to come after the messages that wait there. */
static bool say_farewell(struct outbox *o, int peer)
{
    struct transfer *note = transfer_of_note((struct address){peer, FAREWELL}, NULL, 0);
    bool is_said = note && outbox_send(o, note);
    if (note && !is_said)
        note->finish(note);
    o->wire->unfinished += is_said;
    return is_said;
}

bool farewells_answer(struct outbox *o)
{
    struct wire *w = o->wire;
    for (int peer = 0; w->n_inquirers && peer < w->size; peer++) {
        if (!w->accounts[peer].inquires)
            continue;
        if (!say_farewell(o, peer))
            return false;
        wire_set_inquires(w, peer, false);
    }
    return true;
}
