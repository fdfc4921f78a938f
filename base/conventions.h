/* The caller's locale and floating-point mode, which a thread sets aside while it writes or reads
 * numbers as text. fpmode.h is not enough: printf() and strtod() round as the x87 unit does. */
#ifndef BASE_CONVENTIONS_H
#define BASE_CONVENTIONS_H

#include <fenv.h>
#include <locale.h>
#include <rill/status.h>

struct conventions {
    locale_t ours, callers;
    fenv_t mode;
};

/* If the first fails, skip the second. */
rill_status conventions_suspend(struct conventions *saved);
void conventions_resume(const struct conventions *saved);

#endif
