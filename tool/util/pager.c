#include "pager.h"

#include "message.h"
#include "subprocess.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static const char *pager_command(void)
{
    const char *chosen = getenv("PAGER");
    return chosen ? chosen : "command -v less >/dev/null && exec less; exec cat";
}

FILE *pager_open(void)
{
    if (!pager_command()[0] || strcmp(pager_command(), "cat") == 0)
        return NULL;
    setenv("LESS", "FRX", 0); /* quit if it fits, pass colour on, and leave the text on screen */
    FILE *pager = popen(pager_command(), "we");
    if (pager) {
        /* The user may leave early, and the terminal is the pager's until then. */
        signal(SIGPIPE, SIG_IGN);
        signal(SIGINT, SIG_IGN);
    }
    return pager;
}

void pager_close(FILE *pager)
{
    fflush(pager); /* or pclose would report a closed pipe instead of the status */
    int status = pclose(pager);
    if (status > 0 && WIFEXITED(status) &&
        (WEXITSTATUS(status) == STATUS_NOT_EXECUTABLE || WEXITSTATUS(status) == STATUS_NOT_FOUND))
        die("cannot run the pager '%s'; set PAGER to another, or to nothing", pager_command());
}
