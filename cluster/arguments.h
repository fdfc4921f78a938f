/* Checks of the arguments of public calls. */
#ifndef CLUSTER_ARGUMENTS_H
#define CLUSTER_ARGUMENTS_H

#include "cluster/transfer.h"

#include <string.h>

static inline rill_status fail_null(const char *what, const char *is_null)
{
    const char *earlier = rill_last_error(), *quoted = strstr(earlier, QUOTE);
    rill_fail(RILL_ERR_INVALID, "%s%s%s%s", what, is_null, *earlier && !quoted ? QUOTE : "",
              quoted ? quoted : earlier);
    return RILL_ERR_INVALID;
}

static inline rill_status refuse_null(const char *function)
{
    return fail_null(function, ": a handle is NULL");
}

/* A message is one run of bytes, which a halo and some tiles are not. Accepts NULL. */
static inline rill_status check_dense(const rill_data *data)
{
    const rill_tile_info *tile = rill_data_tile_info(data);
    return !tile || (data == tile->data && tile->is_dense)
               ? RILL_OK
               : rill_fail(RILL_ERR_UNSUPPORTED,
                           "a halo, or a tile with gaps, cannot be a message");
}

/* An options struct of any version, as this one. */
rill_status copy_sized(void *ours, size_t size, const void *theirs, const char *type);

#endif
