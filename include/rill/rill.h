/* Rill: tensor ops and your own functions as dependency-tracked tasks. */
#ifndef RILL_H
#define RILL_H

#include <rill/batch.h>
#include <rill/files.h>
#include <rill/grad.h>
#include <rill/graph.h>
#include <rill/nn.h>
#include <rill/objects.h>
#include <rill/ops.h>
#include <rill/random.h>
#include <rill/storage.h>
#include <rill/task.h>
#include <rill/tensor.h>
#include <rill/text.h>
#include <rill/trace.h>

#endif
