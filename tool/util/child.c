#include "child.h"

#include "memory.h"
#include "message.h"
#include "search_path.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

static noreturn void refuse_program(const char *name, int error)
{
    print_message("cannot run %s: %s", name, strerror(error));
    exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

/* The error that exec would give for this file's name or mode, or 0. */
static int obstacle_to_running(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || eaccess(path, X_OK) != 0)
        return errno;
    return S_ISREG(status.st_mode) ? 0 : EACCES;
}

static int obstacle_on_path(const char *name)
{
    char **folders = split_search_path(getenv("PATH"));
    int error = folders[0] ? ENOENT : 0; /* with no PATH, execvp has folders of its own */

    for (; *folders && error; folders++) {
        int found = obstacle_to_running(format_string("%s/%s", **folders ? *folders : ".", name));
        if (found == 0 || found == EACCES)
            error = found;
    }
    return error;
}

void require_program(const char *name)
{
    int error = !name[0] || strchr(name, '/') ? obstacle_to_running(name) : obstacle_on_path(name);
    if (error)
        refuse_program(name, error);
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

static void await_hook(int channel)
{
    prctl(PR_SET_PTRACER, getppid()); /* for Yama */
    pass_turn(channel);
    await_turn(channel);
    prctl(PR_SET_PTRACER, 0);
}

static pid_t start(char **command, const sigset_t *mask, const struct sigaction *on_child,
                   child_hook *hook, void *context)
{
    int report[2];
    int error = 0;
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) == 0 ? fork() : -1;

    if (child < 0)
        die("cannot start %s: %s", command[0], strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that can't be passed on */
        close(report[0]);
        if (hook)
            await_hook(report[1]);
        sigaction(SIGCHLD, on_child, NULL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(command[0], command);
        error = errno;
        _exit(write(report[1], &error, sizeof error) < 0 ? STATUS_FAILURE : STATUS_NOT_FOUND);
    }
    close(report[1]);
    if (hook) {
        await_turn(report[0]);
        hook(child, context);
        pass_turn(report[0]);
    }
    if (read(report[0], &error, sizeof error) == sizeof error)
        refuse_program(command[0], error);
    close(report[0]);
    return child;
}

static void pass_on(const siginfo_t *info, pid_t child)
{
    int number = info->si_signo;

    /* What the terminal sends goes to the whole group; a hang-up only to the session's leader. */
    bool is_from_process = info->si_code <= 0;
    if (is_from_process ? info->si_pid != child : number == SIGHUP && getsid(0) == getpid())
        kill(child, number);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        raise(SIGSTOP);
}

int run_child(char **command, child_hook *hook, void *context)
{
    struct sigaction on_child;
    sigset_t all;
    sigset_t original;
    int status = 0;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &original);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    pid_t child = start(command, &original, &on_child, hook, context);
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(&all, &info) > 0 && info.si_signo != SIGCHLD)
            pass_on(&info, child);
    }
    return status;
}

void end_like(int wait_status)
{
    if (WIFEXITED(wait_status))
        exit(WEXITSTATUS(wait_status));

    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0); /* the core file is the command's */
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    exit(128 + number);
}
