/* A thread that `arctally ctl wake` has borrowed. It holds its signals while it is in the runtime.
 */
#ifndef ARCTALLY_RUNTIME_SUMMONS_H
#define ARCTALLY_RUNTIME_SUMMONS_H

#include "lib/layout/abi.h"

/* If a signal has come that would have ended the thread's system call, lets that call fail. */
void summons_honour_signals(struct arctally_summons *summons);

#endif
