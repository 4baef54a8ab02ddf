/* Serves the threads that knock, from the moment that a member is armed. */
#ifndef ARCTALLY_TOOL_WAKE_ADMISSION_H
#define ARCTALLY_TOOL_WAKE_ADMISSION_H

#include "member.h"

enum admission {
    ADMISSION_PENDING,
    ADMISSION_DONE,
    ADMISSION_FAILED, /* the member's obstacle says why */
    ADMISSION_VOID,   /* its modules are gone, or it has to be looked at anew */
};

/* The doors must be held, and the pads armed; or it is a fork of a member in that state. */
void admission_begin(struct member *member, struct guest_size size, uint64_t now);
enum admission admission_step(struct member *member, uint64_t now);

/* Looks whether `ctl sleep` has asked for that. */
void hear_wish_to_sleep(struct member *member);

/* For a member that is awake: keeps its lease, and answers a thread whose filters are in doubt.
   Returns false once its memory is gone. */
bool attend_to_threads(struct member *member);

#endif
