/* Writing the element-wise nodes that are not stored into a kernel's maps. */
#ifndef GRAPH_LOWER_MAPS_H
#define GRAPH_LOWER_MAPS_H

#include "graph/lower/lowering.h"

enum {
    MAP_MOST_CASTS = 4,   /* from one dtype to another */
    MAP_RANDOM_STEPS = 64 /* for any distribution */
};

/* At least as many steps as an element-wise node takes, apart from loads. */
size_t map_steps_of(const struct node *node);

/* The map that gives a node's result, in the order in which that is stored. */
const rill_map *map_of_node(struct lowering *l, const struct node *node);

/* The map that gives an operand in `dtype`: in row-major order, or else as it is stored. */
const rill_map *map_of_operand(struct lowering *l, const struct operand *x, rill_dtype dtype,
                               bool in_stored_order);

/* The map of the terms that a dot is the sum of. */
const rill_map *map_of_terms(struct lowering *l, const struct node *node);

/* ---- For random.c. Each adds a step to the map, and returns its index. ---- */

struct mapping;

int step_operand(struct mapping *m, const struct operand *x, rill_dtype dtype);
int step_positions(struct mapping *m, const struct view *view);
int step_number(struct mapping *m, rill_dtype dtype, double value);
int step_whole(struct mapping *m, uint64_t value);
int step_cast(struct mapping *m, int value, rill_dtype dtype);
int step_unary(struct mapping *m, rill_opcode opcode, int x);
int step_binary(struct mapping *m, rill_opcode opcode, int a, int b); /* of one dtype */

/* A node whose opcode is RILL_OP_RANDOM. */
int step_random(struct mapping *m, const struct node *node);

#endif
