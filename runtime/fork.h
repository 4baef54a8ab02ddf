/* Carries profiling on in a forked child, as another process of the same arena. */
#ifndef ARCTALLY_RUNTIME_FORK_H
#define ARCTALLY_RUNTIME_FORK_H

/* Registers the handlers that libc's fork runs. */
void fork_init(void);

/* Instrumented code calls these around a fork, since _Fork and the raw system call run no handlers.
 */
void before_fork(void);
void after_fork(void);

#endif
