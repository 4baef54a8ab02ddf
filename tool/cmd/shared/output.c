#include "output.h"

#include "lib/base/basics.h"
#include "lib/base/text.h"
#include "tool/util/inputs.h"
#include "tool/util/message.h"
#include "tool/util/progress.h"
#include "tool/util/replacement.h"
#include "tool/util/subprocess.h"
#include "tool/util/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUFFER_SIZE = 128 << 10 };

static const char *given_path;
static FILE *pager;
static struct replacement replacement; /* its draft is NULL unless a file is being replaced */

static const char *pager_command(void)
{
    const char *chosen = getenv("PAGER");
    return chosen ? chosen : "command -v less >/dev/null && exec less; exec cat";
}

/* Starts the pager and returns its input, or returns NULL if the user wants no pager. */
static FILE *pager_open(void)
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

/* Waits until the user leaves it. Ends the program if it could not be run. */
static void pager_close(FILE *pager)
{
    fflush(pager); /* or pclose would report a closed pipe instead of the status */
    int status = pclose(pager);
    if (status > 0 && WIFEXITED(status) &&
        (WEXITSTATUS(status) == STATUS_NOT_EXECUTABLE || WEXITSTATUS(status) == STATUS_NOT_FOUND))
        die("cannot run the pager '%s'; set PAGER to another, or to nothing", pager_command());
}

static size_t terminal_width(void)
{
    enum { NARROWEST = 20 };
    struct winsize size = {0};
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;

    if (width <= 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        width = size.ws_col;
    return width > 0 ? max_of((size_t)width, NARROWEST) : SIZE_MAX;
}

/* A symbolic link stays, and the file that it leads to is replaced. */
static FILE *open_replacement(const char *path, bool exists)
{
    static char buffer[BUFFER_SIZE];
    static char target[PATH_MAX];

    if (exists && !realpath(path, target))
        return NULL;
    signal(SIGXFSZ, SIG_IGN);
    FILE *stream = replacement_open(&replacement, exists ? target : path, 0666);
    if (stream)
        setvbuf(stream, buffer, _IOFBF, BUFFER_SIZE);
    return stream;
}

/* The number of the open descriptor that `path` names, or -1. */
static int named_descriptor(const char *path)
{
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    if (!has_prefix(path, "/dev/fd/") && !has_prefix(path, "/proc/self/fd/"))
        return -1;
    char *end = NULL;
    long number = strtol(base_name(path), &end, 10);
    return end != base_name(path) && !*end && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

/* Replacing the file behind a descriptor would lose what `>>` meant to keep. */
static FILE *open_path(const char *path)
{
    struct stat status;
    int descriptor = named_descriptor(path);

    if (descriptor >= 0) {
        int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
        return copy < 0 ? NULL : fdopen(copy, "w");
    }
    if (stat(path, &status) != 0)
        return open_replacement(path, false);
    return S_ISREG(status.st_mode) ? open_replacement(path, true) : fopen(path, "we");
}

void refuse_output_over_input(const char *path)
{
    struct failure failure;

    if (!spares_inputs(path, &failure))
        die("%s", failure.message);
}

struct destination destination_open(const char *path)
{
    progress_end();
    refuse_output_over_input(path);
    given_path = path;
    if (!path)
        return (struct destination){stdout, terminal_width(), false};
    FILE *stream = open_path(path);
    if (!stream)
        die("%s: cannot write: %s", path, strerror(errno));
    return (struct destination){stream, SIZE_MAX, false};
}

struct destination destination_open_paged(const char *path, bool is_for_people)
{
    struct destination destination = destination_open(path);
    const char *no_colour = getenv("NO_COLOR");

    if (path || !is_for_people || !is_capable_terminal(STDOUT_FILENO))
        return destination;
    destination.has_colour = !no_colour || !no_colour[0];
    pager = pager_open();
    if (pager)
        destination.stream = pager;
    return destination;
}

static bool close_stream(FILE *stream)
{
    return fflush(stream) == 0 && !ferror(stream) && (stream == stdout || fclose(stream) == 0);
}

void destination_close(const struct destination *destination)
{
    FILE *stream = destination->stream;

    if (stream == pager) {
        pager_close(pager);
        pager = NULL;
        return;
    }
    if (!(replacement.draft ? replacement_close(&replacement, stream) : close_stream(stream)))
        die("%s: cannot write: %s", given_path ? given_path : "standard output", strerror(errno));
}
