/* Rill: tensor ops and your own functions as dependency-tracked tasks. */
#ifndef RILL_H
#define RILL_H

#include <rill/graph.h>
#include <rill/ops.h>
#include <rill/task.h>
#include <rill/tensor.h>

#endif
