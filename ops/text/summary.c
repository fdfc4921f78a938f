#include <rill/text.h>

char *rill_debug_string(rill_tensor *t, int64_t max)
{
    (void)t, (void)max;
    return NULL;
}
