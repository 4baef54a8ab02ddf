/* Follows the threads of a process tree from one ptrace stop to the next, and counts their calls.
 */
#ifndef ARCTALLY_TOOL_TRACE_TRACE_EVENTS_H
#define ARCTALLY_TOOL_TRACE_TRACE_EVENTS_H

#include "tool/observe/looks.h"

#include <sys/types.h>

/* It must not move. */
struct trace {
    struct outlook outlook;
    bool has_started; /* the command's exec has succeeded; what came before is arctally's */
    bool has_news;    /* set when the record changes */
    uint64_t signal_count;
};

/* What waitpid gave, and when. */
struct trace_event {
    pid_t tid;
    int status;
    uint64_t time_ns;
};

/* Starts to trace a process that has one thread. Returns an errno value. */
int trace_seize(pid_t pid);
/* The same for a LIST of uint64_t, of which one has to work. */
int trace_seize_running(const struct table *tids);
/* Records the event, and then lets its thread go on. */
void trace_handle(struct trace *trace, const struct trace_event *event);
/* Brings the record up to date, as the tracer is about to save it. */
void trace_settle(struct trace *trace, bool is_last);

#endif
