#include "marks.h"

#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

/* A thread that was not seen for longer than this may well have left its region meanwhile. */
enum { LONGEST_GAP_NS = 100000000 };

struct open_region {
    uint32_t mark;
    size_t length; /* of its path */
    const char *path;
};

static struct open_region *innermost(const struct table *open)
{
    return open->count ? table_at(open, open->count - 1) : NULL;
}

static bool is_within(const char *path, const struct open_region *region)
{
    return strncmp(path, region->path, region->length) == 0 &&
           (!path[region->length] || path[region->length] == PATH_SEPARATOR[0]);
}

static void enter_regions(struct table *open, struct table *marks, const char *path,
                          uint64_t start_ns)
{
    for (size_t length = open->count ? innermost(open)->length : 0; path[length];) {
        length += 1 + strcspn(path + length + 1, PATH_SEPARATOR);
        char *own_path = format_string("%.*s", (int)length, path), *name = region_name(own_path);
        struct mark mark = {start_ns, start_ns, printable_copy(name, SIZE_MAX), NULL};
        free(name);
        free(own_path);
        add_record(open, &(struct open_region){marks->count, length, path});
        add_record(marks, &mark);
    }
}

struct table region_marks(const struct model *model, const struct table *spans)
{
    const struct tally *tally = &model->profile->tally;
    struct table marks = LIST(model_zone(model), struct mark),
                 open = LIST(model_zone(model), struct open_region);
    uint64_t seen_until = 0;

    EACH (const struct stamp_span, span, spans) {
        const char *path = tally_region(tally, table_at(&tally->threads, span->stamp->origin));
        while (open.count &&
               (span->start_ns - seen_until > LONGEST_GAP_NS || !is_within(path, innermost(&open))))
            open.count--;
        enter_regions(&open, &marks, path, span->start_ns);
        seen_until = span->end_ns;
        EACH (const struct open_region, region, &open)
            ((struct mark *)table_at(&marks, region->mark))->end_ns = seen_until;
    }
    return marks;
}

static int compare_marks(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return a->start_ns != b->start_ns ? compare_ascending(a->start_ns, b->start_ns)
                                      : compare_descending(a->end_ns, b->end_ns);
}

struct table listed_slow_calls(const struct model *model)
{
    struct table calls = find_single_calls(model);
    bool *is_on_stacks = allocate(model->function_count, sizeof *is_on_stacks);

    for (size_t i = 0; i < model->function_count; i++)
        is_on_stacks[i] = has_reach(&model->functions[i].figures, ON_STACK);
    struct table leaders = leading_calls(model, &calls, is_on_stacks);
    free(is_on_stacks);
    return leaders;
}

struct table slow_call_marks(const struct model *model, char *const *titles)
{
    struct table leaders = listed_slow_calls(model), marks = LIST(model_zone(model), struct mark);

    EACH (const struct single_call *const, leader, &leaders) {
        const struct single_call *call = *leader;
        uint64_t start = excess_over(call->start_ns, model->profile->start_ns);
        add_record(&marks,
                   &(struct mark){start, start + call->elapsed_ns, titles[call->function], call});
    }
    sort_records(&marks, compare_marks);
    return marks;
}
