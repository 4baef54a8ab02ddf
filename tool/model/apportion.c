#include "apportion.h"

#include <math.h>

/* At this deviance, which is like the square of a number of standard deviations, samples and calls
   are trusted alike. */
enum { EVEN_DEVIANCE = 5 };

struct evidence evidence_of(struct amount time)
{
    double value = (double)time.value;

    return (struct evidence){value, value * value / fmax((double)time.samples, 1)};
}

/* From 0, for a count that chance explains, to 1. Counts of samples follow Poisson's law. */
static double trust_in(double seen, double expected)
{
    if (expected <= 0)
        return seen > 0;
    double deviance = 2 * ((seen > 0 ? seen * log(seen / expected) : 0) - (seen - expected));
    return 1 / (1 + exp((EVEN_DEVIANCE - deviance) / 2));
}

void apportion(struct claim *claims, size_t count)
{
    struct claim *const end = claims + count;
    struct evidence all = {0};
    double expected = 0, taken = 0, open = 0, sum = 0;

    for (const struct claim *claim = claims; claim < end; claim++) {
        expected += claim->expected;
        add_evidence(&all, claim->seen);
    }
    const double samples = all.time > 0 ? all.time * all.time / all.variance : 0;
    /* A claim takes its sampled share as far as that is trusted, and has a part in the rest as far
       as it is not. */
    for (struct claim *claim = claims; claim < end; claim++) {
        double seen = all.time > 0 ? claim->seen.time / all.time : 0;
        claim->share =
            trust_in(samples * seen, expected > 0 ? samples * claim->expected / expected : 0);
        taken += claim->share * seen;
        open += (1 - claim->share) * claim->expected;
    }
    for (struct claim *claim = claims; claim < end; claim++) {
        double trust = claim->share;
        claim->share = all.time > 0 ? trust * claim->seen.time / all.time : 0;
        claim->share += open > 0 ? fmax(1 - taken, 0) * (1 - trust) * claim->expected / open : 0;
        sum += claim->share;
    }
    for (struct claim *claim = claims; sum > 0 && claim < end; claim++)
        claim->share /= sum;
}
