#ifndef EXAMPLES_PICTURE_H
#define EXAMPLES_PICTURE_H

#include <rill/rill.h>

/* A JPEG or PNG file as uint8 [3, height, width], the right way up; or an error. */
rill_tensor *picture_read(rill_scope *s, const char *path);

#endif
