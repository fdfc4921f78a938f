#include "base/sized.h"

#include "base/util.h"

#include <string.h>

enum { LARGEST = 4096 }; /* a bigger size is uninitialised memory */

rill_status sized_copy(void *ours, size_t our_size, const void *theirs, const char *type)
{
    size_t size = *(const size_t *)theirs;
    memset(ours, 0, our_size);
    if (size < sizeof size || size > LARGEST || size % sizeof size != 0)
        return rill_fail(RILL_ERR_INVALID, "%s.size is %zu; set it to sizeof(%s)", type, size,
                         type);
    memcpy(ours, theirs, MIN(size, our_size));
    memcpy(ours, &our_size, sizeof our_size);
    for (size_t i = our_size; i < size; i++)
        if (((const unsigned char *)theirs)[i] != 0)
            return rill_fail(RILL_ERR_UNSUPPORTED,
                             "%s sets a field at byte %zu, which needs a newer Rill", type, i);
    return RILL_OK;
}
