#ifndef TOOLS_MODEL_H
#define TOOLS_MODEL_H

#include <stdbool.h>

/* By its extension. */
bool is_model(const char *path);

/* `rill show` for an ONNX model. Gives the exit status. */
int show_model(const char *path);

#endif
