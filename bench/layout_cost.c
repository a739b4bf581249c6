/* Each layout's traffic over its lower bound, on random platforms and on platforms that a search has made as bad as it
 * can. */
#include <stdio.h>

#include "../tests/unit/platforms.h"

enum { PLATFORMS = 100000, SEARCHES = 1000, CHANGES = 500 };

int main(void)
{
    static const char *const families[FAMILIES] = {"uniform", "wide", "geometric", "equal", "one big", "two big"};
    double worst_nrrp = 0;

    printf("%-10s %-8s %8s %8s %9s\n", "speeds", "layout", "mean", "worst", "searched");
    for (int family = 0; family < FAMILIES; family++)
        for (const evener_scheme *const *scheme = evener_schemes; scheme < evener_schemes + EVENER_SCHEMES; scheme++) {
            unsigned short generator[3] = {0, 1, (unsigned short)family};
            double sum = 0, worst = 0, searched = 0;
            for (int i = 0; i < PLATFORMS; i++) {
                platform p = random_platform(family, generator);
                double ratio = cost_over_bound(*scheme, &p);
                sum += ratio;
                worst = fmax(worst, ratio);
            }
            for (int i = 0; i < SEARCHES; i++)
                searched = fmax(searched, make_worse(*scheme, random_platform(family, generator), CHANGES, generator));
            printf("%-10s %-8s %8.4f %8.4f %9.4f\n", families[family], (*scheme)->name, sum / PLATFORMS, worst,
                   searched);
            if (*scheme == &evener_nrrp)
                worst_nrrp = isnan(sum) ? INFINITY : fmax(worst_nrrp, fmax(worst, searched));
        }
    printf("NRRP's worst ratio: %.5f\n", worst_nrrp);
    return 0;
}
