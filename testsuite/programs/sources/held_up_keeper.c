/* Preloaded into the command, it has unloading.c replace its library at a chosen write.
   HOLD_UP is "PID START END N": the Nth write to that range, or for 0 the first write anywhere.
   It asks before and after that write, and waits a moment each time. With HOLD_UP_LONG it asks only
   after it, and waits for as long as it takes. HOLD_UP_MS is a delay before it asks. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { POLL_US = 1000, BRIEF_MS = 20, TOO_LONG_MS = 400, MINUTE_MS = 60000 };

static long now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Returns how long it has waited. */
static long await_replacement(pid_t pid, long patience_ms)
{
    const char *delay = getenv("HOLD_UP_MS");
    long start = now_ms();

    unlink("replaced");
    close(creat("asked", 0600));
    usleep(delay ? strtol(delay, NULL, 0) * 1000 : 0);
    kill(pid, SIGUSR1);
    while (access("replaced", F_OK) != 0 && now_ms() - start < patience_ms)
        usleep(POLL_US);
    return now_ms() - start;
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    static long writes, writes_in_range;
    char *text = getenv("HOLD_UP");

    if (!text)
        abort();
    pid_t pid = (pid_t)strtol(text, &text, 0);
    long start = strtol(text, &text, 0);
    long end = strtol(text, &text, 0);
    long chosen = strtol(text, &text, 0);
    bool is_long = getenv("HOLD_UP_LONG");
    bool is_chosen =
        chosen ? offset >= start && offset < end && ++writes_in_range == chosen : !writes++;

    /* No keeper could know of a long stop in here, which a busy machine may bring about. */
    if (is_chosen && !is_long && await_replacement(pid, BRIEF_MS) > TOO_LONG_MS)
        return (ssize_t)n;
    ssize_t result = syscall(SYS_pwrite64, fd, buf, n, offset);
    int error = errno;
    if (is_chosen)
        await_replacement(pid, is_long ? MINUTE_MS : BRIEF_MS);
    errno = error;
    return result;
}
