#include "subprocess.h"

#include "message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t spawn_function(child_body *body, const void *context, int *channel)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        _exit(body(ends[1], context));
    }
    int error = errno;
    close(ends[1]);
    if (child < 0)
        close(ends[0]);
    else
        *channel = ends[0];
    errno = error;
    return child;
}

static void pass_turn(int channel)
{
    send(channel, "", 1, MSG_NOSIGNAL);
}

static void await_turn(int channel)
{
    char turn = 0;
    recv(channel, &turn, 1, 0);
}

/* Yama lets only a process's ancestors trace it, unless the process names a tracer's ancestor. */
static void await_hook(int channel)
{
    prctl(PR_SET_PTRACER, getppid());
    pass_turn(channel);
    await_turn(channel);
    prctl(PR_SET_PTRACER, 0);
}

/* The sources are copied first, since one may have the number of a stream that is to be replaced.
 */
static bool redirect(const int *streams)
{
    enum { STREAMS = STDERR_FILENO + 1 };
    int sources[STREAMS];

    for (int i = 0; i < STREAMS; i++) {
        int source = streams[i] == NO_STREAM ? open("/dev/null", O_RDWR | O_CLOEXEC) : streams[i];
        if (source < 0 || (sources[i] = fcntl(source, F_DUPFD_CLOEXEC, STREAMS)) < 0)
            return false;
    }
    for (int i = 0; i < STREAMS; i++)
        if (dup2(sources[i], i) < 0)
            return false;
    return true;
}

static void change_environment(const char *const *changes)
{
    for (; changes && *changes; changes++)
        if (strchr(*changes, '='))
            putenv((char *)*changes);
        else
            unsetenv(*changes);
}

static bool enter_folder(const char *folder)
{
    return chdir(folder) == 0 && setenv("PWD", folder, 1) == 0;
}

/* A successful exec closes the channel. A failure sends errno through it. */
static int become(int channel, const void *context)
{
    const struct program *program = context;

    if (program->has_own_session)
        setsid();
    prctl(PR_SET_PDEATHSIG, program->orphan_signal);
    if (program->hook)
        await_hook(channel);
    sigaction(SIGCHLD, program->on_child, NULL);
    sigprocmask(SIG_SETMASK, program->blocked_signals, NULL);
    change_environment(program->environment);
    if ((!program->streams || redirect(program->streams)) &&
        (!program->folder || enter_folder(program->folder)))
        execvp(program->words[0], (char *const *)program->words);
    int error = errno;
    return write(channel, &error, sizeof error) < 0 ? STATUS_FAILURE : STATUS_NOT_FOUND;
}

pid_t spawn_program(const struct program *program)
{
    int channel = -1;
    int error = 0;
    pid_t child = spawn_function(become, program, &channel);

    if (child < 0)
        return SPAWN_NO_PROCESS;
    if (program->hook) {
        await_turn(channel);
        program->hook(child, program->hook_context);
        pass_turn(channel);
    }
    bool has_failed = TEMP_FAILURE_RETRY(read(channel, &error, sizeof error)) == sizeof error;
    close(channel);
    if (!has_failed)
        return child;
    await_child(child);
    errno = error;
    return SPAWN_NOT_RUN;
}

int await_child(pid_t child)
{
    int status = 0;
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 ? -1 : status;
}
