/* All members of one recording. */
#ifndef ARCTALLY_TOOL_WAKE_ROSTER_H
#define ARCTALLY_TOOL_WAKE_ROSTER_H

#include "member.h"
#include "tool/observe/looks.h"

typedef struct member *const member_pointer;

/* It must not move. */
struct roster {
    struct outlook outlook;
    struct recording recording;
    struct table members;    /* struct member * */
    struct table older_pids; /* uint64_t: of all that ran when it got its profile */
    struct zone zone;
    uint64_t sampling_due_ns, saved_ns;
    bool is_ending; /* no process is woken any more */
    bool cannot_save;
};

void roster_begin(struct roster *roster, struct process_choice selection);
/* Gives it a profile. A roster without one can only put to sleep. */
void roster_open(struct roster *roster, int directory);

/* Takes a step with every member. Returns how long the next can wait. */
uint64_t roster_step(struct roster *roster);

/* The parts of that. The first takes in new processes, and the second drops those that have ended.
 */
void roster_update(struct roster *roster);
void roster_sample(struct roster *roster);
void roster_save(struct roster *roster);

struct member *member_numbered(const struct roster *roster, pid_t pid);

#endif
