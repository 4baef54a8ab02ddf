/* What a terminal can do. */
#ifndef ARCTALLY_TOOL_UTIL_TERMINAL_H
#define ARCTALLY_TOOL_UTIL_TERMINAL_H

#include <stdbool.h>

/* Whether `fd` is a terminal that can show colour and redraw a line. */
bool is_capable_terminal(int fd);

#endif
