#include "cluster/arguments.h"

rill_status copy_sized(void *ours, size_t size, const void *theirs, const char *type)
{
    enum { LARGEST = 4096 };
    size_t given = theirs ? *(const size_t *)theirs : 0;
    memset(ours, 0, size);
    if (given < sizeof given || given > LARGEST)
        return rill_fail(RILL_ERR_INVALID, "the %s is NULL, or its size is not set", type);
    memcpy(ours, theirs, given < size ? given : size);
    memcpy(ours, &size, sizeof size);
    for (size_t i = size; i < given; i++)
        if (((const char *)theirs)[i])
            return rill_fail(RILL_ERR_UNSUPPORTED, "the %s needs a newer Rill", type);
    return RILL_OK;
}
