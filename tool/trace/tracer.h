/* The process that records a command's system calls. It is the command's sibling, in a session of
   its own: the command keeps its parent, no job control stops the tracer, and it can outlive
   `arctally record`. If it dies, the kernel lets the traced threads run on. */
#ifndef ARCTALLY_TOOL_TRACE_TRACER_H
#define ARCTALLY_TOOL_TRACE_TRACER_H

#include "lib/base/table.h"

#include <sys/types.h>

struct tracer {
    const char *path; /* the profile */
    pid_t pid;        /* 0 if there is no tracer */
    int reports;
};

/* Traces a command that has yet to call exec, or else `tids`: a LIST of uint64_t threads that are
   running, which it lets go when it finishes. If tracing is forbidden, the profile says so. */
void tracer_start(struct tracer *tracer, pid_t command, const struct table *tids);
/* Call this once the command has ended. It waits until its system calls are in the profile. */
void tracer_finish(const struct tracer *tracer);

#endif
