/* The rows of prof's table: a mon.out's counts and samples, shared out among a program's symbols.
 */
#ifndef ARCTALLY_TOOL_VIEW_PROF_TABLE_H
#define ARCTALLY_TOOL_VIEW_PROF_TABLE_H

#include "lib/profile/description.h"
#include "lib/profile/mon.h"

struct prof_row {
    const char *name;
    uint64_t address;
    uint64_t ticks, calls;
    bool is_listed;
};

struct prof_table {
    struct prof_row *rows; /* one for each of the description's ranges */
    size_t row_count;
    uint64_t ticks;
    uint64_t unmatched_counts; /* count records that are at no function's entry */
};

/* Without `lists_statics`, a static function's time goes to the global one before it. */
struct prof_table make_prof_table(const struct mon_file *mon, const struct description *symbols,
                                  bool lists_statics);

#endif
