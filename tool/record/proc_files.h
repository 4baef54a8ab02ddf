/* What /proc says of a process or a thread, which may end at any time. */
#ifndef ARCTALLY_TOOL_RECORD_PROC_FILES_H
#define ARCTALLY_TOOL_RECORD_PROC_FILES_H

#include "lib/base/table.h"

#include <sys/types.h>

/* Opens one of a thread's files. Returns -1, with errno set, on failure. */
int open_proc_file(pid_t tid, const char *name, int flags);
/* These read as much of a file as fits before a null byte, and return its length. On failure they
   return -1, and the text is empty. */
ssize_t read_from_start(int fd, char *text, size_t size);
ssize_t read_proc_file(pid_t tid, const char *name, char *text, size_t size);

struct thread_status {
    pid_t pid, parent;
    pid_t own_pid, own_tid; /* in its own PID namespace */
    uid_t user;
    int seccomp_mode, filter_count;
    uint64_t caught_signals, ignored_signals;
    bool is_running;
};

/* Both return false for a thread that has ended, or is the kernel's. */
bool read_status(pid_t tid, struct thread_status *status);
bool is_alive(pid_t tid);
/* The process's first thread, or another if that has ended; or 0. */
pid_t live_thread(pid_t pid);
/* Whether it has started with an entry in its environment that matches the shell pattern. */
bool has_environment_entry(pid_t tid, const char *pattern);

struct blocked_call {
    long number; /* negative if it is in none */
    uint64_t arguments[6];
    uint64_t stack_pointer, program_counter;
};

/* Takes the text of its file "syscall". Returns false if the thread is running, or gone. */
bool parse_blocked_call(char *text, struct blocked_call *call);

/* The numbers that name entries of a folder in /proc: a sorted LIST of uint64_t. */
struct table list_numbers(const char *path, struct zone *zone);
struct table list_threads(pid_t pid, struct zone *zone);

#endif
