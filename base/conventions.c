#include "base/conventions.h"

#include "base/status.h"

rill_status conventions_suspend(struct conventions *saved)
{
    if (!(saved->ours = newlocale(LC_ALL_MASK, "C", (locale_t)0)))
        return fail_memory(sizeof(locale_t), "a locale");
    saved->callers = uselocale(saved->ours);
    fegetenv(&saved->mode);
    fesetenv(FE_DFL_ENV);
    return RILL_OK;
}

void conventions_resume(const struct conventions *saved)
{
    fesetenv(&saved->mode);
    uselocale(saved->callers);
    freelocale(saved->ours);
}
