/* A thread that `arctally ctl wake` has borrowed. It holds its signals while it is in the runtime.
 */
#ifndef ARCTALLY_RUNTIME_SUMMONS_H
#define ARCTALLY_RUNTIME_SUMMONS_H

#include "lib/layout/abi.h"

/* Lets the thread's system call fail if a signal has come that would have ended it, and keeps the
   sampler's own from doing so. */
void summons_honour_signals(struct arctally_summons *summons);

#endif
