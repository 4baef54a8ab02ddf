/* Starts child processes and waits for them. */
#ifndef ARCTALLY_TOOL_UTIL_SUBPROCESS_H
#define ARCTALLY_TOOL_UTIL_SUBPROCESS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* A shell's statuses for a program that it could not run. */
enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

/* Runs in a copy of this process, and returns the status with which that copy ends. */
typedef int child_body(int channel, const void *context);

/* Returns the child's ID, or -1 with errno set. Sets `channel` to a socket, for the caller to
   close, whose other end `body` is given. */
pid_t spawn_function(child_body *body, const void *context, int *channel);

/* Runs in the parent while the child waits to call exec. The parent's other children may trace the
   waiting one. */
typedef void child_hook(pid_t child, void *context);

enum { NO_STREAM = -1 };

/* What is NULL or zero here, the program inherits or does without. */
struct program {
    const char *const *words;       /* the first is looked for on PATH */
    const int *streams;             /* input, output and errors; NO_STREAM stands for /dev/null */
    const char *folder;             /* absolute, since it also becomes PWD */
    const char *const *environment; /* "NAME=VALUE" sets and "NAME" removes */
    const sigset_t *blocked_signals;
    const struct sigaction *on_child; /* its action for SIGCHLD */
    int orphan_signal;                /* it gets this if arctally dies */
    bool has_own_session;
    child_hook *hook;
    void *hook_context;
};

enum { SPAWN_NO_PROCESS = -1, SPAWN_NOT_RUN = -2 };

/* Returns the child's ID once the program runs. Otherwise sets errno, and returns SPAWN_NO_PROCESS
   if the system gave no process, or SPAWN_NOT_RUN if the process could not become the program. */
pid_t spawn_program(const struct program *program);

/* Returns the wait status, or -1 with errno set. SIGCHLD must not be ignored, or the kernel
   discards the status. */
int await_child(pid_t child);

#endif
