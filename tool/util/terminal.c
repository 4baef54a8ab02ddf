#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool is_capable_terminal(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && strcmp(kind, "dumb") == 0);
}
