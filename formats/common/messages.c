#include "base/escape.h"
#include "formats/common/format.h"

/* Long names are cut, so that the cause still fits. */
rill_status fail_in_tensor(const char *name)
{
    rill_status status = last_error()->status;
    return name ? rill_fail(status, "tensor \"%.120s\": %s", name, rill_last_error()) : status;
}

rill_status fail_in_file(const char *label)
{
    enum { LONGEST_LABEL = 400 };
    size_t cut = MAX(strlen(label), LONGEST_LABEL) - LONGEST_LABEL;
    rill_status status = last_error()->status;
    rill_fail(status, "%s%s: %s", cut ? "..." : "", label + cut, rill_last_error());
    return escape_last_error();
}
