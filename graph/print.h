/* A graph as text, for tests and for a debugger. */
#ifndef GRAPH_PRINT_H
#define GRAPH_PRINT_H

#include "graph/graph.h"

#include <stdio.h>

/* A line for each node, and one for each given value before its first use:
 *
 *     v0 float32[2, 3] = input
 *     v1 float32[3] = exp(v0 as float32[3] from 3), output
 *
 * Like a pass, it uses the values' scratch fields. */
void graph_print(FILE *out, struct graph *graph);

#endif
