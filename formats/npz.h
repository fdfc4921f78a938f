/* What the reader and the writer of npz share: it is a ZIP of files called NAME.npy. */
#ifndef FORMATS_NPZ_H
#define FORMATS_NPZ_H

#include "formats/npy.h"

#include <zip.h>

#define MEMBER_SUFFIX ".npy"

/* libzip's error as a status and a message. */
rill_status fail_zip(zip_error_t *error);

rill_status npz_write(FILE *out, const struct saving *saving);

#endif
