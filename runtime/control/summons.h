/* A thread that `arctally ctl wake` has borrowed. It holds its signals while it is in the runtime.
 */
#ifndef ARCTALLY_RUNTIME_SUMMONS_H
#define ARCTALLY_RUNTIME_SUMMONS_H

#include "lib/layout/abi.h"

/* Tells the door which signals would have ended the thread's system call, and keeps the sampler's
   own from doing so. */
void summons_honour_signals(struct arctally_summons *summons);

#endif
