/* The quantized kernels of the device in images_plugin.c. */
#ifndef TESTS_QUANTIZED_PLUGIN_H
#define TESTS_QUANTIZED_PLUGIN_H

#include <rill/backend.h>

bool quantized_accepts(const rill_kernel *kernel);
void quantized_run(const rill_kernel *kernel, void *const buffers[]);

#endif
