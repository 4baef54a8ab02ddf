/* The profile as the command would read it, read by the program itself. Safe in a signal handler.
 */
#ifndef ARCTALLY_RUNTIME_READING_H
#define ARCTALLY_RUNTIME_READING_H

#include "lib/profile/calls.h"

#include <limits.h>

/* It is mapped, since exit and handlers may have little stack. */
struct reading {
    struct tally tally;
    struct call_graph graph;
    struct failure failure;
    char path[PATH_MAX];
};

enum reading_scope { READ_RUN, READ_THREADS_OF_RUN, READ_PROCESS };

/* `directory` may be an error; this exec's own counts are then the best that there is. NULL if
   memory ran out. */
struct reading *reading_open(int directory, enum reading_scope scope);
void reading_close(struct reading *reading);

/* The module's number in the reading, or 0. */
uint32_t reading_module(const struct reading *reading, const struct module_id *id);

#endif
