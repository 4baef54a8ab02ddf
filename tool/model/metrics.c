#include "metrics.h"

#include "lib/base/system.h"
#include "tool/util/compare.h"
#include "tool/util/numbers.h"

#define HEAP_METRIC(self, total, name, brief, metric, unit, key_, is_exact)                        \
    [self] = {name,                                                                                \
              brief,                                                                               \
              metric,                                                                              \
              unit,                                                                                \
              AT_TOP,                                                                              \
              self,                                                                                \
              .key = "self_" key_,                                                                 \
              .whole_key = (key_),                                                                 \
              .is_optional = true,                                                                 \
              .is_for_exports = true,                                                              \
              .is_metered = true,                                                                  \
              .is_exact_in_sum = (is_exact)},                                                      \
    [total] = {name,                                                                               \
               brief,                                                                              \
               metric,                                                                             \
               unit,                                                                               \
               ON_STACK,                                                                           \
               self,                                                                               \
               .key = (key_),                                                                      \
               .arc_key = (key_),                                                                  \
               .is_optional = true,                                                                \
               .is_metered = true,                                                                 \
               .is_exact_in_sum = (is_exact)}

const struct figure_kind figure_kinds[FIGURES] = {
    [CALL_COUNT] = {"calls", "calls", "calls", UNIT_COUNT, ON_ARCS, CALL_COUNT, .key = "calls",
                    .arc_key = "calls", .whole_key = "calls"},
    [SELF_TIME] = {"self", "self", "cpu", UNIT_NANOSECONDS, AT_TOP, SELF_TIME,
                   .key = "self_seconds", .samples_key = "self_samples",
                   .whole_key = "cpu_seconds"},
    [TOTAL_TIME] = {"total", "total", "cpu", UNIT_NANOSECONDS, ON_STACK, SELF_TIME,
                    .key = "total_seconds", .samples_key = "total_samples", .arc_key = "seconds"},
    [INSTRUCTIONS] = {"instructions", "instr", "instructions", UNIT_COUNT, IN_CODE, INSTRUCTIONS,
                      .key = "instructions", .whole_key = "instructions", .is_optional = true},
    /* Every wait ends in the C library, so a function's own is of no use to a reader. */
    [SELF_WAIT] = {"wait", "wait", "wait", UNIT_NANOSECONDS, AT_TOP, SELF_WAIT,
                   .key = "self_wait_seconds", .whole_key = "wait_seconds", .is_optional = true,
                   .is_for_exports = true},
    [TOTAL_WAIT] = {"wait", "wait", "wait", UNIT_NANOSECONDS, ON_STACK, SELF_WAIT,
                    .key = "wait_seconds", .arc_key = "wait_seconds", .is_optional = true},
    /* So does every system call. */
    [SELF_SYSCALLS] = {"syscalls", "syscalls", "syscalls", UNIT_COUNT, AT_TOP, SELF_SYSCALLS,
                       .key = "self_syscalls", .whole_key = "syscall_count", .is_optional = true,
                       .is_for_exports = true},
    [TOTAL_SYSCALLS] = {"syscalls", "syscalls", "syscalls", UNIT_COUNT, ON_STACK, SELF_SYSCALLS,
                        .key = "syscalls", .arc_key = "syscalls", .is_optional = true},
    [TOTAL_INSTRUCTIONS] = {"total-instructions", "total instr", "instructions", UNIT_COUNT,
                            IN_CALLS, INSTRUCTIONS, .key = "total_instructions",
                            .arc_key = "instructions", .is_optional = true},
    [LIBRARY_WORK] = {"library", "lib", "library_instructions", UNIT_COUNT, AT_TOP, LIBRARY_WORK,
                      .key = "library_instructions", .whole_key = "library_instructions",
                      .is_optional = true, .is_metered = true, .is_exact_in_sum = true,
                      .is_with_code = true},
    [TOTAL_LIBRARY_WORK] = {"total-library", "total lib", "library_instructions", UNIT_COUNT,
                            ON_STACK, LIBRARY_WORK, .key = "total_library_instructions",
                            .arc_key = "library_instructions", .is_optional = true,
                            .is_metered = true, .is_exact_in_sum = true, .is_with_code = true},
    /* Exports have the names of Go's heap profiles, where that has one. */
    HEAP_METRIC(SELF_ALLOCATIONS, TOTAL_ALLOCATIONS, "allocations", "allocs", "alloc_objects",
                UNIT_COUNT, "allocations", true),
    HEAP_METRIC(SELF_ALLOCATED, TOTAL_ALLOCATED, "bytes", "bytes", "alloc_space", UNIT_BYTES,
                "allocated_bytes", true),
    HEAP_METRIC(SELF_TEMPORARIES, TOTAL_TEMPORARIES, "temporaries", "temps", "temporary_objects",
                UNIT_COUNT, "temporaries", false),
    HEAP_METRIC(SELF_PEAK, TOTAL_PEAK, "peak", "peak", "peak_space", UNIT_BYTES, "peak_bytes",
                false),
    HEAP_METRIC(SELF_LEAKED, TOTAL_LEAKED, "leaked", "leaked", "inuse_space", UNIT_BYTES,
                "leaked_bytes", false),
};

const char *const unit_names[] = {"count", "nanoseconds", "bytes"};

struct figures figures_of_samples(enum figure own, struct amount amount)
{
    struct figures figures = {0};

    figures.of[own] = amount;
    add_top_to_stack(&figures, &figures);
    return figures;
}

static void add_variances(struct figures *sum, const struct figures *more)
{
    for (enum grain grain = 0; grain < GRAINS; grain++)
        sum->work_variances[grain] += more->work_variances[grain];
}

void add_figures(struct figures *sum, const struct figures *more)
{
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        add_amount(&sum->of[figure], more->of[figure]);
        sum->is_counted[figure] |= more->is_counted[figure];
    }
    sum->estimated_ns += more->estimated_ns;
    add_variances(sum, more);
    sum->has_shared_callees |= more->has_shared_callees;
    sum->lacks_plain_callers |= more->lacks_plain_callers;
}

void add_reach(struct figures *sum, const struct figures *more, enum reach reach)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].reach == reach) {
            add_amount(&sum->of[figure], more->of[figure]);
            sum->is_counted[figure] |= more->is_counted[figure];
        }
    sum->estimated_ns += reach == ON_STACK ? more->estimated_ns : 0;
    sum->lacks_plain_callers |= reach == ON_ARCS && more->lacks_plain_callers;
}

void add_top(struct figures *sum, const struct figures *more, bool is_metered)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].reach == AT_TOP && figure_kinds[figure].is_metered == is_metered)
            add_amount(&sum->of[figure], more->of[figure]);
    if (is_metered)
        add_variances(sum, more);
}

void add_top_to_stack(struct figures *sum, const struct figures *more)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].reach == ON_STACK)
            add_amount(&sum->of[figure], more->of[figure_kinds[figure].own]);
}

void drop_samples_of_exact_sums(struct figures *figures)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].is_exact_in_sum)
            figures->of[figure].samples = 0;
}

bool has_reach(const struct figures *figures, enum reach reach)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].reach == reach && figures->of[figure].value)
            return true;
    return false;
}

bool was_seen(const struct figures *figures)
{
    return has_reach(figures, ON_ARCS) || has_reach(figures, ON_STACK) ||
           has_reach(figures, IN_CODE);
}

int compare_figures(const struct figures *a, const struct figures *b, enum figure figure)
{
    const enum figure keys[] = {figure,     INSTRUCTIONS, CALL_COUNT,
                                TOTAL_TIME, TOTAL_WAIT,   TOTAL_SYSCALLS};
    int order = 0;

    for (size_t i = 0; !order && i < COUNT_OF(keys); i++)
        order = compare_descending(a->of[keys[i]].value, b->of[keys[i]].value);
    return order;
}
