/* The program locks its memory or limits its address space, and has counted without us. */
#ifndef ARCTALLY_RUNTIME_NOTICES_MEMORY_LIMITS_H
#define ARCTALLY_RUNTIME_NOTICES_MEMORY_LIMITS_H

#include "notice.h"

extern const struct notice lock_memory_notice, limit_notice;

#endif
