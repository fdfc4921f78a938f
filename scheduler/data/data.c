#include "scheduler/data/data.h"

#include "base/alloc.h"
#include "base/status.h"

#include <inttypes.h>
#include <stdio.h>

const char *data_format(char text[DATA_TEXT_SIZE], const rill_data *data)
{
    const rill_tile_info *tile = rill_data_tile_info(data);
    if (data->name)
        snprintf(text, DATA_TEXT_SIZE, "datum \"%.100s\"", data->name);
    else if (tile)
        snprintf(text, DATA_TEXT_SIZE, "the %stile at (%" PRId64 ", %" PRId64 ", %" PRId64 ")",
                 data->kind == DATA_HALO ? "halo of the " : "", tile->begin[0], tile->begin[1],
                 tile->begin[2]);
    else if (data->kind == DATA_WRAPPED || data->kind == DATA_ADOPTED)
        snprintf(text, DATA_TEXT_SIZE, "the datum of %zu bytes at %p", data->bytes, data->host);
    else
        snprintf(text, DATA_TEXT_SIZE, "a datum of %zu bytes", data->bytes);
    return text;
}

bool data_is_settled(rill_data *data, uint32_t mode)
{
    if (data->lent || atomic_load(&data->valid) != ON_HOST)
        return false;
    struct line *line = &data->line;
    spin_lock(&line->lock);
    const struct access *last = line->last;
    bool is_settled = (!last || (last->granted && modes_share(last->mode, mode))) &&
                      !line->refusal && line->state == LINE_OPEN &&
                      atomic_load(&data->valid) == ON_HOST && !data_mark(data) &&
                      !atomic_load(&data->devices.sharer) && !data->devices.is_mapped;
    spin_unlock(&line->lock);
    return is_settled;
}

bool data_has_become_final(rill_data *data)
{
    bool is_final = data->frozen && data_is_settled(data, RILL_READ);
    if (is_final)
        atomic_store_explicit(&data->is_final, true, memory_order_release);
    return is_final;
}

void data_set_mark(rill_data *data, struct failure *failure)
{
    if (LOAD_RELAXED(&data->mark) != failure)
        failure_release(atomic_exchange(&data->mark, failure_retain(failure)));
}

void data_add_mark(rill_data *data, struct failure *failure)
{
    struct failure *none = NULL;
    if (!atomic_compare_exchange_strong(&data->mark, &none, failure_retain(failure)))
        failure_release(failure);
}

rill_data *rill_data_retain(rill_data *data)
{
    return data ? data_retain(data) : NULL;
}

size_t rill_data_size(const rill_data *data)
{
    return data ? data->bytes : 0;
}

static uint64_t version_learn(_Atomic uint32_t *version)
{
    uint32_t now = LOAD_RELAXED(version);
    return now & 1 ? now : atomic_fetch_or(version, 1) | 1;
}

uint64_t rill_data_version(rill_data *data)
{
    if (!data)
        return 0;
    uint64_t waits = data->lent ? version_learn(&data->rt->memory.wrapped_version) : 0;
    return waits << 32 | version_learn(&data->version);
}

uint64_t data_version_at_rest(rill_data *data)
{
    spin_lock(&data->line.lock);
    const struct access *last = data->line.last;
    uint64_t version =
        !last || (last->granted && last->mode == RILL_READ) ? rill_data_version(data) : 0;
    spin_unlock(&data->line.lock);
    return version;
}

rill_status rill_data_set_name(rill_data *data, const char *name)
{
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    if (status || !name)
        return status ? status : rill_fail(RILL_ERR_INVALID, "%s: the name is NULL", __func__);
    char *copy = alloc_string(name, "a datum's name");
    if (!copy)
        return RILL_ERR_MEMORY;
    free(data->name);
    data->name = copy;
    return RILL_OK;
}
