#include "rebuild_step.h"

#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/search_path.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_RUN = 127 };

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static volatile sig_atomic_t running;

static void end_with_step(int number)
{
    if (running && kill(-running, SIGTERM) != 0)
        kill(running, SIGTERM);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_ending_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        if (signal(ending_signals[i], end_with_step) == SIG_IGN)
            signal(ending_signals[i], SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
}

static noreturn void become(const struct step *step, const char *const *words, int output,
                            int errors)
{
    /* A session of its own can be ended as a whole, and has no terminal for a test to wait on. */
    if (!step->needs_root)
        setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    for (const char *const *change = step->environment; change && *change; change++)
        if (strchr(*change, '='))
            putenv((char *)*change);
        else
            unsetenv(*change);
    if (step->text || step->errors)
        setenv("LC_ALL", "C", 1);
    if (step->output)
        output = open(step->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int input = open(step->input ? step->input : "/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(errors, STDERR_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(input, STDIN_FILENO) >= 0 && chdir(step->folder) == 0 &&
        setenv("PWD", step->folder, 1) == 0)
        execvp(words[0], (char *const *)words);
    perror(words[0]);
    _exit(STATUS_NOT_RUN);
}

static int capture(const struct rebuild *job, char **text)
{
    return text ? memfd_create("output", MFD_CLOEXEC) : job->log;
}

static void collect(const struct rebuild *job, int fd, char **text)
{
    if (!text)
        return;
    char *found = file_text(format_string("/proc/self/fd/%d", fd));
    *text = found ? found : allocate(1, 1);
    dprintf(job->log, "%s", *text);
    if (fd >= 0)
        close(fd);
}

static uint64_t in_milliseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_usec / 1000;
}

/* Returns the wait status, or -1 with errno set. */
static int run_words(const struct rebuild *job, const struct step *step, const char *const *words)
{
    int output = capture(job, step->text);
    int errors = capture(job, step->errors);
    struct rusage usage = {0};
    int status = -1;

    catch_ending_signals();
    pid_t child = output < 0 || errors < 0 ? -1 : fork();
    if (child == 0)
        become(step, words, output, errors);
    int error = errno;
    if (child > 0) {
        running = child;
        while (wait4(child, &status, 0, &usage) < 0 && errno == EINTR)
            continue;
        running = 0;
    }
    collect(job, output, step->text);
    collect(job, errors, step->errors);
    if (step->cpu_ms)
        *step->cpu_ms = in_milliseconds(usage.ru_utime) + in_milliseconds(usage.ru_stime);
    errno = error;
    return status;
}

bool run_step(struct rebuild *job, struct step step)
{
    const char *title = step.title ? step.title : step.words[0];
    struct table words = word_list();

    if (step.needs_root && geteuid() != 0)
        add_word(&words, "sudo");
    add_words(&words, step.words);
    step.folder = step.folder ? step.folder : job->work;
    dprintf(job->log, "+");
    EACH (const char *, word, &words)
        dprintf(job->log, " %s", *word);
    dprintf(job->log, "\n");

    const char *const *command = all_words(&words);
    if (command[0][0] != '/' && !program_on_path(command[0])) {
        collect(job, -1, step.text);
        collect(job, -1, step.errors);
        return fail(&job->failure, "needs the program %s, which is not installed", command[0]);
    }
    int status = run_words(job, &step, command);
    if (status < 0)
        return fail(&job->failure, "cannot start %s: %s", title, strerror(errno));
    return status == 0 || fail(&job->failure, "%s failed; see %s", title, shown_path(job, ".log"));
}
