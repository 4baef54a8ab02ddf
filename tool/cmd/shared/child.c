#include "child.h"

#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/words.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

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

static void pass_on(const siginfo_t *info, pid_t child)
{
    int number = info->si_signo;

    /* The child already has what the terminal sends, which goes to the whole group. The exception
       is a hang-up, which only the session's leader gets. */
    bool is_from_process = info->si_code <= 0;
    if (is_from_process ? info->si_pid != child : number == SIGHUP && getsid(0) == getpid())
        kill(child, number);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        raise(SIGSTOP);
}

int run_child(char **command, child_hook *hook, void *context)
{
    static struct sigaction on_child;
    static sigset_t original;
    static bool has_run;
    sigset_t all;
    int status = 0;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, has_run ? NULL : &original);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, has_run ? NULL : &on_child);
    has_run = true;
    /* SIGKILL can't be caught and passed on, so the kernel is asked to send it. */
    pid_t child = spawn_program(&(struct program){.words = (const char *const *)command,
                                                  .blocked_signals = &original,
                                                  .on_child = &on_child,
                                                  .orphan_signal = SIGKILL,
                                                  .hook = hook,
                                                  .hook_context = context});
    if (child == SPAWN_NO_PROCESS)
        die("cannot start %s: %s", command[0], strerror(errno));
    if (child == SPAWN_NOT_RUN)
        refuse_program(command[0], errno);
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
    prctl(PR_SET_DUMPABLE, 0); /* or our core file would overwrite the command's */
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    exit(128 + number);
}
