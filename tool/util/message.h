/* Lines for standard error, and the statuses with which the program ends. */
#ifndef ARCTALLY_TOOL_UTIL_MESSAGE_H
#define ARCTALLY_TOOL_UTIL_MESSAGE_H

#include <stdio.h>
#include <stdnoreturn.h>

enum { STATUS_FAILURE = 1, STATUS_MISUSE = 2, STATUS_INCOMPARABLE = 3 };

void print_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
