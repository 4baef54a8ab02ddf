/* Looks at a thread from outside, with no signal and no stop. */
#ifndef ARCTALLY_TOOL_OBSERVE_LOOKS_H
#define ARCTALLY_TOOL_OBSERVE_LOOKS_H

#include "wait_record.h"

/* It must not move. */
struct outlook {
    struct subjects subjects;
    struct wait_record record;
    uint64_t round, now_ns;
};

/* Brings the thread's schedule and its wait up to date, or finds that it has ended. */
void look_at(struct outlook *outlook, struct thread *thread);

/* Brings the mappings and the arena of the thread's process up to date, once in a round. */
void look_at_process(struct outlook *outlook, const struct thread *thread);

/* Gives the thread's life its present name. */
void look_at_name(struct thread *thread, struct wait_record *record);

/* Gives the thread a life if it has none, in the region `label`, which may be NULL. */
void meet_thread(struct thread *thread, struct wait_record *record, const char *label);

#endif
