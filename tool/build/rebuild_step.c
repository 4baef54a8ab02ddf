#include "rebuild_step.h"

#include "tool/util/capture.h"
#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/search_path.h"
#include "tool/util/subprocess.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t running;

/* A step that needs root has no process group of its own. */
static void end_running_step(void)
{
    if (running && kill(-running, SIGTERM) != 0)
        kill(running, SIGTERM);
}

/* Output that arctally reads has to be in English. */
static const char *const *environment_of(const struct step *step)
{
    struct table changes = word_list();

    if (step->environment)
        add_words(&changes, step->environment);
    if (step->text || step->errors)
        add_word(&changes, "LC_ALL=C");
    return all_words(&changes);
}

/* Returns what spawn_program does. A step has a session of its own, so that it can be ended as a
   whole and has no terminal for a test to wait on, unless sudo needs the terminal. */
static pid_t start(const struct step *step, const char *const *words, int output, int errors)
{
    int input = step->input ? open(step->input, O_RDONLY | O_CLOEXEC) : NO_STREAM;
    int file =
        step->output ? open(step->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    pid_t child = SPAWN_NOT_RUN;

    if ((!step->input || input >= 0) && (!step->output || file >= 0))
        child = spawn_program(
            &(struct program){.words = words,
                              .streams = (int[]){input, step->output ? file : output, errors},
                              .folder = step->folder,
                              .environment = environment_of(step),
                              .orphan_signal = SIGTERM,
                              .has_own_session = !step->needs_root});
    close_file(input);
    close_file(file);
    return child;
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

    on_interrupt(END_PROGRAMS, end_running_step);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = output < 0 || errors < 0 ? SPAWN_NO_PROCESS : start(step, words, output, errors);
    if (child == SPAWN_NOT_RUN) {
        dprintf(errors, "%s: %s\n", words[0], strerror(errno));
        status = W_EXITCODE(STATUS_NOT_FOUND, 0);
    } else if (child > 0) {
        running = child;
        status = await_child(child, &usage);
        running = 0;
    }
    int error = errno;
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
