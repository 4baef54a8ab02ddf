#include "capture.h"

#include "memory.h"
#include "subprocess.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reads up to the first zero byte, and closes the stream. Returns NULL on a read error. */
static char *stream_text(FILE *stream)
{
    char *text = NULL;
    size_t capacity = 0;

    if (getdelim(&text, &capacity, '\0', stream) < 0) {
        free(text);
        text = ferror(stream) ? NULL : allocate(1, 1);
    }
    int error = errno;
    fclose(stream);
    errno = error;
    return text;
}

char *file_text(const char *path)
{
    FILE *stream = fopen(path, "re");
    return stream ? stream_text(stream) : NULL;
}

char *command_output(const char *const *command)
{
    struct sigaction on_child;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    pid_t child = spawn_program(
        &(struct program){.words = command, .streams = (int[]){NO_STREAM, ends[1], NO_STREAM}});
    close(ends[1]);

    char *text = stream_text(checked(fdopen(ends[0], "r")));
    bool has_succeeded = child > 0 && await_child(child) == 0;
    sigaction(SIGCHLD, &on_child, NULL);
    if (!text || !has_succeeded) {
        free(text);
        return NULL;
    }
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] == '\n')
        text[length - 1] = '\0';
    return text;
}
