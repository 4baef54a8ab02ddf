/* Why a job failed, for the command to show. Only the commands end the program. */
#ifndef ARCTALLY_TOOL_UTIL_ERROR_H
#define ARCTALLY_TOOL_UTIL_ERROR_H

#include <stdbool.h>

struct error {
    char message[4096];
};

/* Always returns false. */
bool set_error(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
