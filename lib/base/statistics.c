#include "base/statistics.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

void evener_sort(double values[], size_t count)
{
    qsort(values, count, sizeof *values, ascending);
}

double evener_median(double values[], size_t count)
{
    evener_sort(values, count);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* With t = sqrt(degrees) tan(angle), the density is a power of the angle's cosine. Integration by parts lowers that
 * power by two at a time. */
static double probability_within(double angle, size_t degrees)
{
    const double cosine = cos(angle);
    const size_t odd = degrees % 2;
    double sum = 0, term = odd ? cosine : 1;

    for (size_t power = odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double evener_student_bound(double probability, size_t degrees)
{
    double low = 0, high = M_PI_2;

    for (int bit = 0; bit < DBL_MANT_DIG; bit++) {
        const double middle = (low + high) / 2;
        if (probability_within(middle, degrees) < probability)
            low = middle;
        else
            high = middle;
    }
    return sqrt((double)degrees) * tan(high);
}
