/* Small ONNX models, for the tests that the sanitizers run. tests/onnx/ tries each op. */
#ifndef TESTS_ONNX_MODELS_H
#define TESTS_ONNX_MODELS_H

#include "tests/test.h"

enum sample { ONE_PLAN, IN_STAGES, N_SAMPLES };
enum { SAMPLE_STEPS = 20 };

/* Each takes "x", float32 [rows, SAMPLE_STEPS, 2], and gives "y", its sum along the second axis if
 * it is positive. The first has a function, shape arithmetic, a branch and a recurrent layer. The
 * second has a loop, a sequence and a shape that depends on values. The bytes are never freed. */
rill_string sample_model(enum sample which);

rill_tensor *sample_input(rill_scope *scope, int64_t rows);

/* Of rill_read(), which has checked the values if it succeeds. */
rill_status sample_check(rill_tensor *y, int64_t rows);

#endif
