#ifndef ARCTALLY_TOOL_UTIL_UTC_TIME_H
#define ARCTALLY_TOOL_UTIL_UTC_TIME_H

#include <stdint.h>

enum { UTC_TIME_SIZE = 32 };

/* A time since 1970, as in 2026-01-31T09:30:00.250Z. Returns `text`. */
const char *format_utc_time(char text[UTC_TIME_SIZE], uint64_t time_ns);

#endif
