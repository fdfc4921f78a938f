/* Rill's version. A program built against 1.N runs with any later 1.x. */
#ifndef RILL_VERSION_H
#define RILL_VERSION_H

#include <rill/status.h>

RILL_BEGIN_DECLS

/** Of these headers. */
#define RILL_VERSION_MAJOR 1
#define RILL_VERSION_MINOR 0
#define RILL_VERSION_PATCH 0

/** Of the library that is running, such as "1.0.0". The text is static. */
RILL_API const char *rill_version(void);

RILL_END_DECLS
#endif
