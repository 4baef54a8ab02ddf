/* Regions and slow calls, as LISTs of struct mark: by their starts, and the outer one first. */
#ifndef ARCTALLY_TOOL_FINDINGS_MARKS_H
#define ARCTALLY_TOOL_FINDINGS_MARKS_H

#include "slow_calls.h"
#include "spans.h"

enum mark_kind { MARK_REGION, MARK_SLOW_CALL, MARK_KINDS };

struct mark {
    uint64_t start_ns, end_ns; /* from the start of the run */
    const char *name;
    const struct single_call *call; /* NULL for a region */
};

/* A region lasts for a run of one thread's spans that are in it, or in a region inside it. */
struct table region_marks(const struct model *model, const struct table *spans);
/* Those that `report --slow` lists, of all threads and in its order, as leading_calls gives them.
 */
struct table listed_slow_calls(const struct model *model);
/* The same calls as marks. `titles` has each function's. */
struct table slow_call_marks(const struct model *model, char *const *titles);

#endif
