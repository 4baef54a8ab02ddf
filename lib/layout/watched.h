/* The C library's functions whose calls the runtime sees, each with the kind of notice that it
   gives. The runtime and the link options of a static program both come from these lists. */
#ifndef ARCTALLY_LIB_LAYOUT_WATCHED_H
#define ARCTALLY_LIB_LAYOUT_WATCHED_H

// clang-format off
#define WATCHED_IN_EVERY_LINK(X) \
    X(syscall, SYSTEM_CALL) X(prctl, PRCTL) X(pthread_setname_np, THREAD_NAME) \
    X(sigaltstack, SIGNAL_STACK) X(sigprocmask, SIGNAL_MASK) X(pthread_sigmask, SIGNAL_MASK) \
    X(longjmp, JUMP) X(__longjmp_chk, JUMP) \
    X(_Fork, FORK) X(vfork, VFORK) X(clone, CLONE) X(_exit, EXIT) \
    X(execv, EXEC) X(execvp, EXEC) X(execve, EXECVE) X(execvpe, EXECVE) X(fexecve, EXECVE) \
    X(execveat, EXECVEAT) X(posix_spawn, SPAWN) X(posix_spawnp, SPAWN) \
    X(execl, EXEC_LIST) X(execlp, EXEC_LIST) X(execle, EXEC_LIST_AND_ENVIRONMENT) \
    X(_dl_find_object, FIND_OBJECT) \
    X(mlockall, LOCK_MEMORY) X(setrlimit, LIMIT) X(prlimit, LIMIT)

/* A shared C library calls itself directly, so each way in is listed. Aliases need not be. */
#define WATCHED_IN_DYNAMIC_LINK(X) WATCHED_IN_EVERY_LINK(X) \
    X(sigaction, ACTION) X(signal, HANDLER) X(sysv_signal, HANDLER) X(sigset, HANDLER) \
    X(quick_exit, EXIT) X(daemon, DAEMON) X(dladdr, ADDRESS) X(dladdr1, ADDRESS) \
    X(pthread_create, POSIX_THREAD) X(thrd_create, C_THREAD) X(timer_create, THREAD) \
    X(mq_notify, THREAD) X(dl_iterate_phdr, LIST_OBJECTS) \
    X(aio_read, THREAD) X(aio_write, THREAD) X(aio_fsync, THREAD) X(lio_listio, THREAD) \
    X(getaddrinfo_a, THREAD) WATCHED_IF_WOKEN_FROM_OUTSIDE(X)

/* These stand in for what a runtime asks of libc at start-up: fork handlers, a variable in the
   environment, and a place among the libraries. */
#define WATCHED_IF_WOKEN_FROM_OUTSIDE(X) \
    X(fork, WHOLE_FORK) X(forkpty, WHOLE_FORK) X(system, SHELL) X(popen, SHELL) \
    X(getauxval, AUXILIARY)

/* The linker also wraps the calls between the C library's own objects, but knows no aliases. */
#define WATCHED_IN_STATIC_LINK(X) WATCHED_IN_EVERY_LINK(X) \
    X(__libc_sigaction, ACTION) X(_longjmp, JUMP) X(siglongjmp, JUMP) X(_Exit, EXIT) \
    X(setrlimit64, LIMIT) X(prlimit64, LIMIT)
// clang-format on

#endif
