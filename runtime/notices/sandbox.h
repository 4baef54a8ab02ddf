/* The program is about to install a seccomp filter. The runtime first does all that the filter may
   forbid, and from then on makes only the calls that it allows. */
#ifndef ARCTALLY_RUNTIME_NOTICES_SANDBOX_H
#define ARCTALLY_RUNTIME_NOTICES_SANDBOX_H

#include "notice.h"

extern const struct notice prctl_notice, seccomp_notice;

#endif
