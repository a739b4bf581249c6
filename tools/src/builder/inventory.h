/* Sorting the ranks into classes of equal devices. */
#ifndef EVENER_BUILDER_INVENTORY_H
#define EVENER_BUILDER_INVENTORY_H

#include "base/array.h"
#include "builder/member.h"
#include "model/run.h"

/* Starts zeroed. Classes are numbered in the order of their lowest ranks, which lead them. */
typedef struct {
    int classes, mine;

    /* On rank 0 only. */
    evener_run run;
    int *class_of;          /* for each rank */
    int *leaders, *members; /* for each class */
    evener_facts *facts;    /* for each class, those of its model */
    evener_pool pool;
} builder_inventory;

/* Collective, with agreed statuses. The first refuses ranks whose units of work differ. */
evener_status inventory_take(const evener_job *job, const builder_settings *settings, const builder_member *member,
                             builder_inventory *inventory, evener_error *error);
/* Times the network, and gives each rank in the run its node's link. */
evener_status inventory_add_links(const evener_job *job, const builder_settings *settings, builder_inventory *inventory,
                                  evener_error *error);
/* Adds to each class's facts the medians of its ranks' rates. */
evener_status inventory_add_rates(const evener_job *job, const builder_member *member, builder_inventory *inventory,
                                  evener_error *error);
void inventory_free(builder_inventory *inventory);

#endif
