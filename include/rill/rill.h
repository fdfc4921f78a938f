/* Rill: tensor ops and your own functions as dependency-tracked tasks.
 *
 * This includes every header but backend.h and mpi.h. A comment covers the declarations below it,
 * up to a blank line. Unless that or the top of its header says otherwise, every function keeps
 * these rules.
 *
 * - **Ownership.** Arguments are borrowed, and strings and arrays are not kept after the call. A
 *   new handle is the caller's, until its `free`, `release` or `close`, which ignore NULL. Any
 *   other pointer that is returned lasts as long as the handle that it came from.
 * - **Blocking.** It does not wait for tasks. But with too much work in flight, a call that adds
 *   some first runs tasks or waits.
 * - **Threads.** Any thread may call it. A group or a scope serves one thread at a time.
 * - **Failure.** It returns a status other than RILL_OK, or NULL, and rill_last_error() has the
 *   cause; a tensor carries its own. A NULL handle is such a failure, whose message
 *   quotes the one before it, or gives 0 or false.
 * - **Options.** A struct that starts with `size` may grow. Make it with its macro, such as
 *   RILL_OPTIONS(.workers = 2), or zero it and set `size` to its sizeof. Zero means the default,
 *   which is given last in a field's comment.
 */
#ifndef RILL_H
#define RILL_H

#include <rill/batch.h>
#include <rill/fft.h>
#include <rill/files.h>
#include <rill/grad.h>
#include <rill/graph.h>
#include <rill/linalg.h>
#include <rill/nn.h>
#include <rill/objects.h>
#include <rill/onnx.h>
#include <rill/ops.h>
#include <rill/program.h>
#include <rill/quantized.h>
#include <rill/random.h>
#include <rill/storage.h>
#include <rill/task.h>
#include <rill/tensor.h>
#include <rill/text.h>
#include <rill/trace.h>
#include <rill/version.h>

#endif
