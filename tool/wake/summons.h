/* Has a thread of a running process pass a request to the runtime, by the door that every dormant
   module has. The thread is stopped once, and one change of its registers sends it on its way; it
   comes back by itself. So the command can be killed at any moment. */
#ifndef ARCTALLY_TOOL_WAKE_SUMMONS_H
#define ARCTALLY_TOOL_WAKE_SUMMONS_H

#include "lib/layout/abi.h"
#include "tool/record/trace_modules.h"
#include "tool/util/error.h"

struct door {
    pid_t pid;
    struct code_map map;
    uint64_t code, answer; /* their addresses in the process */
    const char *runtime_path;
};

bool find_door(struct door *door, pid_t pid, struct error *error);

/* `text` may be NULL. */
bool summon(struct door *door, int request, const char *text, struct arctally_answer *answer,
            struct error *error);

#endif
