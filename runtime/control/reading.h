/* The profile as the command would read it, read by the program itself. Safe in a signal handler.
 */
#ifndef ARCTALLY_RUNTIME_READING_H
#define ARCTALLY_RUNTIME_READING_H

#include "lib/profile/calls.h"

#include <limits.h>

/* reading_open maps memory for this, since exit and signal handlers may have little stack. */
struct reading {
    struct tally tally;
    struct call_graph graph;
    struct failure failure;
    char path[PATH_MAX];
};

enum reading_scope { READ_RUN, READ_THREADS_OF_RUN, READ_PROCESS };

/* `directory` may be an error; only this process's own arena is read then. NULL if
   memory ran out. */
struct reading *reading_open(int directory, enum reading_scope scope);
void reading_close(struct reading *reading);

/* The module's number in the reading, or 0. */
uint32_t reading_module(const struct reading *reading, const struct module_id *id);

#endif
