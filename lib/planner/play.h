/* Playing through the steps that the multiply will take, with their panels' journeys. */
#ifndef EVENER_PLANNER_PLAY_H
#define EVENER_PLANNER_PLAY_H

#include "planner/traffic.h"
#include "summa/node.h"

/* A node that has a zone. Starts zeroed but for the first four. */
typedef struct {
    size_t node;
    const evener_region *region;
    const evener_fleet_node *link;
    evener_node_cost *cost; /* with its bytes; gets its times */
    evener_steps steps;
    double copy_rate; /* bytes/s of messages that would take all its computing power */

    size_t step, priced; /* the next, and the first that `each` does not hold for */
    double each;
    double done[EVENER_NODE_RING]; /* when the last steps ended */
    double in_free, out_free;      /* when its link has carried what was asked of it so far */
} evener_player;

void evener_play(evener_player players[], size_t count, double element_bytes, evener_step_timer timer);

#endif
