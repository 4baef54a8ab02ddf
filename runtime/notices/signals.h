/* The program is about to change its signals or their stack, and must find nothing of the sampler's
   in its way. */
#ifndef ARCTALLY_RUNTIME_NOTICES_SIGNALS_H
#define ARCTALLY_RUNTIME_NOTICES_SIGNALS_H

#include "notice.h"

extern const struct notice signal_stack_notice, jump_notice, thread_notice, posix_thread_notice,
    c_thread_notice;
extern const struct notice action_notice, handler_notice, raw_action_notice;
extern const struct notice signal_mask_notice, raw_signal_mask_notice;

#endif
