/* What a timeline shows, whichever viewer it is for. Times count from the start of the run. */
#ifndef ARCTALLY_TOOL_TIMELINE_TRACKS_H
#define ARCTALLY_TOOL_TIMELINE_TRACKS_H

#include "tool/findings/marks.h"

/* What stands on a stack: a function, or on top of a waiting one, what it waits for. */
struct step {
    uint64_t function_or_cause, is_wait;
    const char *name;
};

/* A parent precedes its children. */
struct shown_stack {
    uint32_t parent; /* or NO_INDEX */
    uint32_t step;
    uint32_t depth; /* 1 for a root */
};

struct track {
    /* Those of further hosts are raised, since viewers know a thread by these alone. */
    uint64_t pid, tid;
    const char *name, *process_name;
    struct table spans;             /* struct stamp_span */
    struct table marks[MARK_KINDS]; /* struct mark */
};

struct tracks {
    const struct model *model;
    struct table all;         /* struct track */
    struct table steps;       /* struct step */
    struct table stacks;      /* struct shown_stack */
    uint32_t *stack_of_frame; /* for those of the tally's frames that have stamps */
};

struct tracks tracks_of(const struct model *model);

static inline uint32_t stack_of_span(const struct tracks *tracks, const struct stamp_span *span)
{
    return tracks->stack_of_frame[span->stamp->frame];
}

#endif
