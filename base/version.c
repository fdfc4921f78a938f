#include <rill/version.h>

const char *rill_version(void)
{
    return PACKAGE_VERSION;
}
