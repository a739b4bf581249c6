/* Small statistics of timings. The library cannot link GSL for them: see gsl.h. */
#ifndef EVENER_BASE_STATISTICS_H
#define EVENER_BASE_STATISTICS_H

#include <stddef.h>

void evener_sort(double values[], size_t count);
/* Of one or more values, which it sorts. */
double evener_median(double values[], size_t count);
/* The t within which Student's distribution lies, on both sides of 0, with this probability. */
double evener_student_bound(double probability, size_t degrees);

#endif
