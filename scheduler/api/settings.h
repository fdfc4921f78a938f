/* Options, with the environment applied. */
#ifndef SCHEDULER_API_SETTINGS_H
#define SCHEDULER_API_SETTINGS_H

#include <rill/runtime.h>

/* `settings` gets its own copies of the strings. Free it even after a failure. */
rill_status settings_read(rill_options *settings, const rill_options *given);
void settings_free(rill_options *settings);

#endif
