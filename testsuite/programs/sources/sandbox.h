/* Seccomp filters for test programs. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define ANSWER(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define WHEN(call, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), ANSWER(verdict)
#define ALLOW(call) WHEN(call, SECCOMP_RET_ALLOW)
#define KILL(call) WHEN(call, SECCOMP_RET_KILL_PROCESS)
#define KILL_THE_REST ANSWER(SECCOMP_RET_KILL_PROCESS)
#define ALLOW_THE_REST ANSWER(SECCOMP_RET_ALLOW)

#define ALLOW_THREADS                                                                              \
    ALLOW(clone), ALLOW(clone3), ALLOW(mmap), ALLOW(mprotect), ALLOW(munmap), ALLOW(madvise),      \
        ALLOW(futex), ALLOW(rt_sigprocmask), ALLOW(rt_sigaction), ALLOW(rseq),                     \
        ALLOW(set_robust_list), ALLOW(brk), ALLOW(getrandom), ALLOW(exit)

#define FILTER(...)                                                                                \
    (&(struct sock_fprog){sizeof((struct sock_filter[]){LOAD_NUMBER, __VA_ARGS__}) /               \
                              sizeof(struct sock_filter),                                          \
                          (struct sock_filter[]){LOAD_NUMBER, __VA_ARGS__}})

#define NO_NEW_PRIVILEGES() prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
#define CONFINE(...)                                                                               \
    (NO_NEW_PRIVILEGES() || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(__VA_ARGS__)))
#define CONFINE_ALL(...)                                                                           \
    (NO_NEW_PRIVILEGES() || syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,                          \
                                    SECCOMP_FILTER_FLAG_TSYNC, FILTER(__VA_ARGS__)))

/* Uses some 100 ms with no system call. */
#define CHURN()                                                                                    \
    for (long i_ = 0; i_ < 300000000; i_++)                                                        \
    __asm__ volatile("")
