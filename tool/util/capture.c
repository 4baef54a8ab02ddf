#include "capture.h"

#include "memory.h"
#include "message.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Closes the stream. */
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
    posix_spawn_file_actions_t actions;
    struct sigaction on_child;
    int ends[2];
    int status = 0;
    pid_t child = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        die("cannot run %s: %s", command[0], strerror(errno));
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    int error = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    char *text = stream_text(checked(fdopen(ends[0], "r")));
    bool has_succeeded = !error && waitpid(child, &status, 0) == child && status == 0;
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
