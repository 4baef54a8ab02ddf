/* What a new thread needs in a process that was woken from outside, before it runs any code of the
   program's. Takes no lock. */
#ifndef ARCTALLY_RUNTIME_THREAD_STARTS_H
#define ARCTALLY_RUNTIME_THREAD_STARTS_H

#include <stdint.h>

struct thread_start;

/* Changes the two to a function that does this and then goes on to them. NULL if it has not. */
struct thread_start *prepare_thread_start(uint64_t *function, uint64_t *argument);
/* For one whose thread could not be made. */
void cancel_thread_start(struct thread_start *start);

#endif
