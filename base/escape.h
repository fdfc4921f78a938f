#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include <rill/status.h>

/* For a message with text from a file: show what is not printable UTF-8 as \xNN, so that no
 * terminal obeys it. Returns the message's status. */
rill_status escape_last_error(void);

#endif
