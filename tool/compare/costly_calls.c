#include "caveats.h"

#include "lib/base/basics.h"
#include "lib/base/text.h"
#include "tool/util/word_list.h"

#include <fnmatch.h>
#include <inttypes.h>

/* Instructions for an easy call, beside its library work. The patterns take in the fortified and
   the versioned names. */
static const struct {
    const char *pattern;
    unsigned instructions;
} costs[] = {
    {"*printf*", 300},   {"*scanf*", 400}, {"*strto[df]*", 300}, {"*strto*l*", 60},
    {"ato[il]*", 60},    {"atof", 300},    {"qsort*", 200},      {"strftime*", 500},
    {"localtime*", 500}, {"mktime", 1000}, {"regexec", 1000},    {"regcomp", 5000},
    {"fnmatch", 200},    {"fopen*", 400},  {"fwrite", 80},       {"fputs", 80},
};

static unsigned cost_of(const struct change *change)
{
    if (change->function->is_instrumented || !has_prefix(change->module, "libc.so"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        if (fnmatch(costs[i].pattern, change->name, 0) == 0)
            return costs[i].instructions;
    return 0;
}

bool note_costly_calls(struct table *notes, const struct diff *diff, double allowance)
{
    const struct change *worst = NULL;
    double sum = 0, most = 0;

    for (const struct change *change = diff->changes; change < diff->changes + diff->count;
         change++) {
        double growth = cost_of(change) * ((double)change->figures[AFTER].of[CALL_COUNT].value -
                                           (double)change->figures[BEFORE].of[CALL_COUNT].value);
        sum += growth;
        worst = growth > most ? change : worst;
        most = growth > most ? growth : most;
    }
    if (!worst || sum <= allowance)
        return false;
    add_formatted(notes,
                  "calls of %s, whose instructions are not counted, grew from %" PRIu64
                  " to %" PRIu64 "; at %u or more for each, that is over the limit",
                  worst->name, worst->figures[BEFORE].of[CALL_COUNT].value,
                  worst->figures[AFTER].of[CALL_COUNT].value, cost_of(worst));
    return true;
}
