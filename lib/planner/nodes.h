/* How much each node gets when the network counts. */
#ifndef EVENER_PLANNER_NODES_H
#define EVENER_PLANNER_NODES_H

#include "planner/traffic.h"

/* No node takes over another's work, and speeds vary: so nodes that together save less than this are not worth it. */
#define EVENER_LEAST_GAIN 0.03

/* Gives each node the area with which this scheme's longest *time is about least; 0 to those that are not worth it. */
evener_status evener_share_nodes(evener_predictor *predictor, const int64_t limits[], const double speeds[],
                                 const evener_scheme *scheme, double areas[], double *time);

#endif
