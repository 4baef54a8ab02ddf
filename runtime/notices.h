/* What the runtime does when instrumented code is about to change signals, fork or leave. */
#ifndef ARCTALLY_RUNTIME_NOTICES_H
#define ARCTALLY_RUNTIME_NOTICES_H

#include <stdint.h>

/* `notice` is an enum arctally_notice. Like the calls that it surrounds, this is safe in a signal
   handler and in a child of vfork. */
void take_notice(int notice, uint64_t argument);

#endif
