#include "step.h"

#include "descendants.h"
#include "signals.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/subprocess.h"
#include "tool/util/words.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { USUAL_GRACE_MS = 3000, LEAST_TIMEOUT_MS = 10 * 60 * 1000, ENDED_BY_US = -2 };

/* Returns what spawn_program does. A step has a session of its own, so that it can be ended as a
   whole and has no terminal for a test to wait on, unless sudo needs the terminal. */
static pid_t start(const struct step *step, const char *const *words, int output, int errors)
{
    int input = step->input ? open(step->input, O_RDONLY | O_CLOEXEC) : NO_STREAM;
    int file =
        step->output ? open(step->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    pid_t child = SPAWN_NOT_RUN;
    sigset_t none;

    sigemptyset(&none);
    if ((!step->input || input >= 0) && (!step->output || file >= 0))
        child = spawn_program(&(struct program){
            .words = words,
            .streams = (int[]){input, step->output ? file : output, errors},
            .folder = step->folder,
            /* Output that arctally reads has to be in English. */
            .environment = chain_words(step->environment,
                                       step->text || step->errors ? WORDS("LC_ALL=C") : NULL),
            .blocked_signals = &none,
            .orphan_signal = step->needs_root ? 0 : SIGTERM,
            .has_own_session = !step->needs_root});
    close_file(input);
    close_file(file);
    return child;
}

static int capture(const struct rebuild *job, char **text)
{
    return text ? memfd_create("output", MFD_CLOEXEC) : job->log;
}

static void collect(int fd, char **text)
{
    if (!text)
        return;
    char *found = fd < 0 ? NULL : file_text(format_string("/proc/self/fd/%d", fd));
    *text = found ? found : allocate(1, 1);
    if (fd >= 0)
        close(fd);
}

static uint64_t in_milliseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_usec / 1000;
}

/* Returns 0 if the step may take any time. A download or a check gets at least a few minutes. */
static uint64_t timeout_of(const struct rebuild *job, const struct step *step)
{
    uint64_t timeout = step->needs_root ? 0 : job->options->timeout_ms;

    return timeout && !step->is_build ? max_of(timeout, LEAST_TIMEOUT_MS) : timeout;
}

/* Returns the wait status, or ENDED_BY_US. */
static int await_step(struct rebuild *job, const struct step *step, pid_t child)
{
    uint64_t timeout = timeout_of(job, step);
    uint64_t deadline = timeout ? monotonic_ms() + timeout : NO_DEADLINE;
    struct rusage usage;
    int status = 0;

    /* Adopted orphans are waited for too, since a test may expect a process to be gone. */
    for (pid_t ended; (ended = wait4(-1, &status, WNOHANG, &usage)) != child;) {
        if (ended < 0)
            return -1;
        job->has_timed_out = monotonic_ms() >= deadline;
        if (job->has_timed_out || (!step->needs_root && interruption())) {
            end_descendants(child, step->grace_ms ? step->grace_ms : USUAL_GRACE_MS);
            return ENDED_BY_US;
        }
        if (!ended)
            await_event(deadline);
    }
    job->has_timed_out = false;
    if (!step->needs_root)
        end_descendants(0, USUAL_GRACE_MS);
    if (step->cpu_ms)
        *step->cpu_ms = in_milliseconds(usage.ru_utime) + in_milliseconds(usage.ru_stime);
    return status;
}

/* Returns what await_step does, or -1 with errno set. */
static int run_words(struct rebuild *job, const struct step *step, const char *const *words)
{
    int output = capture(job, step->text);
    int errors = capture(job, step->errors);
    int status = -1;

    pid_t child = output < 0 || errors < 0 ? SPAWN_NO_PROCESS : start(step, words, output, errors);
    if (child == SPAWN_NOT_RUN) {
        dprintf(errors, "%s: %s\n", words[0], strerror(errno));
        status = W_EXITCODE(STATUS_NOT_FOUND, 0);
    } else if (child > 0) {
        status = await_step(job, step, child);
    }
    int error = errno;
    collect(output, step->text);
    collect(errors, step->errors);
    if (step->errors)
        dprintf(job->log, "%s", *step->errors);
    errno = error;
    return status;
}

bool run_step(struct rebuild *job, struct step step)
{
    const char *title = step.title ? step.title : step.words[0];
    const char *log = job->log == STDERR_FILENO ? "above" : shown_path(job, log_suffix(job));
    struct table words = word_list();

    if (step.needs_root && geteuid() != 0)
        add_word(&words, "sudo");
    add_words(&words, step.words);
    step.folder = step.folder ? step.folder : job->work;
    collect(-1, step.text);
    collect(-1, step.errors);
    if (interruption())
        return fail(&job->failure, "interrupted");
    dprintf(job->log, "+ %s\n", join_words(&words, " "));

    const char *const *command = all_words(&words);
    if (command[0][0] != '/' && !program_on_path(command[0]))
        return fail(&job->failure, "needs the program %s, which is not installed", command[0]);
    int status = run_words(job, &step, command);
    if (status == ENDED_BY_US && job->has_timed_out)
        return fail(&job->failure, "%s timed out after %s s; see %s", title,
                    format_string("%g", (double)timeout_of(job, &step) / 1000), log);
    if (status == ENDED_BY_US)
        return fail(&job->failure, "interrupted");
    if (status < 0)
        return fail(&job->failure, "cannot start %s: %s", title, strerror(errno));
    return status == 0 || fail(&job->failure, "%s failed; see %s", title, log);
}

char *step_output(struct rebuild *job, struct step step)
{
    char *text = NULL;

    step.text = &text;
    if (!run_step(job, step))
        return NULL;
    if (has_suffix(text, "\n"))
        text[strlen(text) - 1] = '\0';
    return text;
}
