/* Telling ranks that wait for a message that its sender has closed.
 *
 * A farewell from every rank to every other would take messages in the square of their number. So
 * only a rank that asks gets one. A receiver sends an inquiry to each rank that it finds itself
 * waiting for, and that rank answers once it has closed. Any message in between cancels the
 * inquiry on both sides, because it has probably ended the wait; if not, the receiver asks again.
 * So ranks that have received all they wanted close with no farewells at all.
 *
 * The wire keeps track of the inquiries. These calls serve the thread that has it, and return false
 * if they have lacked memory.
 */
#ifndef CLUSTER_FAREWELLS_H
#define CLUSTER_FAREWELLS_H

#include "cluster/matching.h"
#include "cluster/outbox.h"

/* Ask each rank that a receive waits for, unless it has been asked. */
bool farewells_ask(struct matcher *matcher);

/* For a closed rank: answer those that have asked. */
bool farewells_answer(struct outbox *outbox);

#endif
