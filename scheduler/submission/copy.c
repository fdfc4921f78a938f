#include "scheduler/submission/copy.h"

#include "scheduler/data/tile.h"
#include "scheduler/execution/finish.h"
#include "scheduler/submission/hold.h"
#include "scheduler/submission/submit.h"

static rill_status check_copy(const rill_data *data, const void *memory, size_t bytes,
                              const char *function)
{
    if (!data || !runtime_is_open(data->rt))
        return runtime_refuse(data ? data->rt : NULL, function);
    if (bytes != data->bytes)
        return rill_fail(RILL_ERR_INVALID, "%s: %zu bytes were given for a datum of %zu", function,
                         bytes, data->bytes);
    if (bytes && !memory)
        return rill_fail(RILL_ERR_INVALID, "%s: the pointer is NULL", function);
    return RILL_OK;
}

struct copy_out {
    const rill_data *data;
    void *out;
};

static void copy_out(const void *bytes, void *context)
{
    (void)bytes;
    const struct copy_out *copy = context;
    data_pack(copy->data, copy->out);
}

rill_status rill_data_read(rill_data *data, void *out, size_t bytes)
{
    rill_status status = check_copy(data, out, bytes, __func__);
    return status ? status : hold_read(data, copy_out, &(struct copy_out){data, out}, __func__);
}

static bool is_idle(struct line *line)
{
    spin_lock(&line->lock);
    bool idle = !line->last && line->state != LINE_LEASED;
    spin_unlock(&line->lock);
    return idle;
}

static rill_status write_now(struct worker *self, rill_data *data, const void *in,
                             const char *function)
{
    rill_call *hold;
    rill_status status = hold_take(self, data, RILL_WRITE, function, &hold);
    if (status)
        return status;
    data_unpack(data, in);
    finish_call(self, hold);
    return RILL_OK;
}

/* At most one of the two has gaps. */
static rill_status copy_bytes(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    const rill_access *access = arg;
    if (data_is_dense(access[0].data))
        data_pack(access[1].data, buffers[0]);
    else
        data_unpack(access[0].data, buffers[1]);
    return RILL_OK;
}

/* Copies that join the user's groups escape their limits, so a long row of them is waited for. */
static void let_followers_finish(rill_data *data, const char *function)
{
    enum { MOST_FOLLOWERS = 64 };
    spin_lock(&data->line.lock);
    size_t followers = data->line.last ? data->line.last->followers : 0;
    spin_unlock(&data->line.lock);
    struct visit visit;
    bool crowded =
        followers >= MOST_FOLLOWERS || (followers > 1 && data->bytes > BACKLOG_LIMIT / followers);
    struct worker *self = crowded ? worker_enter(data->rt, &visit, function) : NULL;
    if (!self)
        return;
    rill_call *hold;
    if (self->depth == 0 && !hold_take(self, data, RILL_READ_WRITE, function, &hold))
        finish_call(self, hold);
    worker_leave(self, &visit);
}

rill_status data_copy(rill_data *to, rill_data *from, const char *function)
{
    let_followers_finish(to->lent ? to : from, function);
    rill_access access[] = {{to, RILL_WRITE}, {from, RILL_READ}};
    rill_status status = submit_internal(
        to->rt,
        RILL_TASK(.name = function, .cpu = copy_bytes, .arg = access, .arg_size = sizeof access,
                  .access = access, .n_access = 2, .flags = CALL_EAGER | CALL_QUIET | CALL_FOLLOWS),
        NULL);
    /* A device's tasks leave their lines early, so there may have been none to follow. */
    const rill_data *lent = to->lent ? to : from;
    if (!status && lent->lent && atomic_load(&lent->devices.copies))
        hold_look(to, RILL_READ, &(uint64_t){0}, function);
    return status;
}

/* Behind other tasks, the bytes wait in a datum of their own, which the limits on memory see. */
static rill_status write_later(struct worker *self, rill_data *data, const void *in,
                               const char *function)
{
    rill_data *staged = data_create(self->rt, data->bytes, DATA_OWNED, function);
    if (!staged)
        return last_error()->status;
    rill_status status = write_now(self, staged, in, function);
    if (!status)
        status = data_copy(data, staged, function);
    rill_data_release(staged);
    return status;
}

rill_status rill_data_write(rill_data *data, const void *in, size_t bytes)
{
    struct visit visit;
    struct worker *self =
        check_copy(data, in, bytes, __func__) ? NULL : worker_enter(data->rt, &visit, __func__);
    if (!self)
        return last_error()->status;
    struct line *line = submit_line_for(self->current, data, RILL_WRITE);
    rill_status status = line && !is_idle(line) ? write_later(self, data, in, __func__)
                                                : write_now(self, data, in, __func__);
    worker_leave(self, &visit);
    return status;
}
