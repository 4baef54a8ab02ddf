/* Nothing runs when a thread ends, so a name that it gives itself is noted at once. */
#ifndef ARCTALLY_RUNTIME_NOTICES_THREAD_NAMES_H
#define ARCTALLY_RUNTIME_NOTICES_THREAD_NAMES_H

#include "notice.h"

extern const struct notice thread_name_notice;

#endif
