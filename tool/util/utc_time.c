#include "utc_time.h"

#include "lib/base/system.h"

#include <stdio.h>
#include <time.h>

const char *format_utc_time(char text[UTC_TIME_SIZE], uint64_t time_ns)
{
    time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
    struct tm fields;

    size_t length = strftime(text, UTC_TIME_SIZE, "%FT%T", gmtime_r(&seconds, &fields));
    snprintf(text + length, UTC_TIME_SIZE - length, ".%03uZ",
             (unsigned)(time_ns % NS_PER_SECOND / 1000000));
    return text;
}
