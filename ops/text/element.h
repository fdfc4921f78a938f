/* One element as text. Numbers need conventions_suspend(). */
#ifndef OPS_TEXT_ELEMENT_H
#define OPS_TEXT_ELEMENT_H

#include "ops/text_buffer.h"

enum notation {
    NOTATION_RILL,    /* every value, and safe for a terminal */
    NOTATION_TF,      /* TensorFlow's */
    NOTATION_TF_EDGES /* the same, with strings in quotes */
};

void element_write(struct text *text, rill_dtype dtype, const void *element,
                   enum notation notation);

/* At least its width in Rill's notation; SIZE_MAX where only writing it can tell. */
size_t element_width_bound(rill_dtype dtype, const void *element);

/* TensorFlow has no text for these, and prints "?". */
bool tensorflow_omits(rill_dtype dtype);

#endif
