/* The seconds that kinds of device need for rectangles of a request with a layout, remembered. */
#ifndef EVENER_PLANNER_PREDICTOR_H
#define EVENER_PLANNER_PREDICTOR_H

#include "base/array.h"
#include "planner/request.h"

/* Past this many nodes, planning gives up a little accuracy for speed. */
enum { EVENER_FEW_NODES = 32 };

typedef struct {
    const evener_request *request;
    struct evener_memo *memos;
    evener_status status; /* of the first prediction that failed, after which all are 0 */
    evener_error *error;
} evener_predictor;

/* It lasts as long as the pool. */
evener_predictor evener_predictor_take(evener_pool *pool, const evener_request *request, evener_error *error);

/* A node goes along k in steps. One that needs nothing from others takes one, as deep as the side. */
typedef struct {
    int64_t depth;
    bool is_later; /* than the first, so that it adds to C */
} evener_step;

/* A GPU's time takes long to predict, so in a large cluster it is interpolated between a few. */
double evener_predict_rectangle(evener_predictor *predictor, size_t kind, int64_t width, int64_t height,
                                evener_step step);
/* For searches: the time of a zone that is shrunk to this part of its area. A GPU's is always interpolated. */
double evener_predict_part(evener_predictor *predictor, size_t kind, const evener_zone *zone, double part,
                           evener_step step);

/* Gives each device's elements per second on about the share that it would have if there were no network. The limits
 * are in elements. */
evener_status evener_guess_speeds(evener_predictor *predictor, const int64_t limits[], double speeds[]);

#endif
