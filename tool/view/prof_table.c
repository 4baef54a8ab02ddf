#include "prof_table.h"

#include "tool/util/memory.h"

#include <stdlib.h>

/* A count's address is that of the call to mcount, or just past the entry. */
enum { LONGEST_PROLOGUE = 24 };

/* For each range, the row that gets its time, or NO_INDEX. */
static uint32_t *choose_rows(struct prof_table *table, const struct description *symbols,
                             bool lists_statics)
{
    uint32_t *owners = allocate(table->row_count, sizeof *owners);
    uint32_t last_global = NO_INDEX;

    for (uint32_t i = 0; i < table->row_count; i++) {
        const struct module_function *range = &symbols->functions[i];
        bool is_static = symbols->functions[range->source].flags & FUNCTION_LOCAL;
        table->rows[i] = (struct prof_row){
            .name = symbols->strings + range->name,
            .address = range->address,
            .is_listed = range->source == i && (lists_statics || !is_static),
        };
        if (!is_static && range->source == i)
            last_global = i;
        owners[i] = lists_statics || !is_static ? range->source : last_global;
    }
    return owners;
}

static const struct module_function *range_before(const struct description *symbols,
                                                  uint64_t address)
{
    return find_at_or_before(symbols->functions, symbols->function_count,
                             sizeof *symbols->functions, address);
}

struct prof_table make_prof_table(const struct mon_file *mon, const struct description *symbols,
                                  bool lists_statics)
{
    struct prof_table table = {
        .rows = allocate(symbols->function_count, sizeof *table.rows),
        .row_count = symbols->function_count,
    };
    uint32_t *owners = choose_rows(&table, symbols, lists_statics);

    for (size_t i = 0; i < mon->header->count_records; i++) {
        const struct mon_count *count = &mon->counts[i];
        const struct module_function *range =
            count->pc ? range_before(symbols, count->pc - 1) : NULL;
        if (range && count->pc - range->address <= min_of(max_of(range->size, 1), LONGEST_PROLOGUE))
            table.rows[range->source].calls += count->calls;
        else
            table.unmatched_counts += count->calls > 0;
    }
    for (size_t i = 0; i < mon->bin_count; i++) {
        /* A bin that two functions share is the second one's. */
        const struct module_function *range =
            mon->bins[i] ? range_before(symbols, mon->header->low + (i + 1) * mon->bin_width - 1)
                         : NULL;
        uint32_t owner = range ? owners[range - symbols->functions] : NO_INDEX;
        if (owner != NO_INDEX)
            table.rows[owner].ticks += mon->bins[i];
        table.ticks += mon->bins[i];
    }
    free(owners);
    return table;
}
