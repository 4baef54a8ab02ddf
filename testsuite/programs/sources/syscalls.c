/* Scenes whose system calls are known from their construction. The first argument names one. */
#include "keep.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char **arguments;
static volatile long sink;

KEEP static void print_lines(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 0; i < 5; i++)
        printf("line %d\n", i);
}

KEEP static void miss_files(int count)
{
    while (count-- > 0)
        sink += chdir("/no/such/folder");
}

KEEP static void nap(void)
{
    sink += usleep(50000);
}

KEEP static int leave_by_tail_call(void)
{
    return (int)getpgrp();
}

KEEP static void read_cpu_clock(void)
{
    sink += clock(); /* through the vDSO */
}

KEEP static void on_signal(int number)
{
    sink += getsid(0) + number;
}

KEEP static void call_by_number(void)
{
    sink += syscall(1999);
}

KEEP static int basic(void)
{
    print_lines();
    miss_files(7);
    nap();
    sink += leave_by_tail_call();
    read_cpu_clock();
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    return 0;
}

KEEP static int odd_numbers(void)
{
    call_by_number();
#ifdef __x86_64__
    long number = 20; /* getpid there, and writev here */
    __asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
#endif
    return 0;
}

KEEP static void *work(void *unused)
{
    for (int i = 0; i < 100; i++)
        sink += getpgid(0);
    return unused;
}

static volatile int is_created;

/* The exec would otherwise race with the return of the call that has made this thread. */
KEEP static void *exec_basic(void *unused)
{
    while (!is_created)
        continue;
    execl(arguments[0], arguments[0], "basic", NULL);
    return unused;
}

KEEP static int tree(void)
{
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0) {
        miss_files(3);
        _exit(0);
    }
    wait(NULL);
    if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        execl(arguments[0], arguments[0], "basic", NULL);
        _exit(1);
    }
    wait(NULL);
    pthread_create(&threads[0], NULL, exec_basic, NULL);
    is_created = 1;
    pthread_join(threads[0], NULL);
    return 1;
}

static void pester(int number)
{
    pid_t parent = getpid();

    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (usleep(10000) == 0 && kill(parent, number) == 0)
        ;
    _exit(0);
}

/* Each wait ends only if its timeout is not started afresh at every signal. */
KEEP static int ignored_signals(void)
{
    static char bytes[1 << 20];
    struct epoll_event event;
    sigset_t none;
    int ends[2];

    sigemptyset(&none);
    signal(SIGUSR2, SIG_IGN);
    pester(SIGUSR2);
    pester(SIGWINCH);
    printf("epoll %d\n", epoll_wait(epoll_create1(0), &event, 1, 100));
    sigtimedwait(&none, NULL, &(struct timespec){0, 100000000});
    printf("sigtimedwait %s\n", errno == EAGAIN ? "timed out" : strerror(errno));
    printf("sleep %d\n", usleep(100000));
    if (pipe(ends) == 0 && fork() == 0) {
        close(ends[1]);
        while (usleep(5000) == 0 && read(ends[0], bytes, sizeof bytes) > 0)
            ;
        _exit(0);
    }
    printf("write %zd\n", write(ends[1], bytes, sizeof bytes));

    signal(SIGUSR1, on_signal);
    pester(SIGUSR1);
    printf("handled %d\n", epoll_wait(epoll_create1(0), &event, 1, -1) < 0 && errno == EINTR);
    return 0;
}

/* Runs long enough for many sampling ticks to fall on the way into a call. */
KEEP static int short_waits(void)
{
    struct epoll_event event;
    int poller = epoll_create1(0);
    int failures = 0;

    for (int i = 0; i < 10000; i++)
        failures += (usleep(1) != 0) + (i % 20 == 0 && epoll_wait(poller, &event, 1, 1) != 0);
    return failures != 0;
}

KEEP static int wait_for_input(void)
{
    char byte = 0;

    miss_files(7);
    printf("%d\n", getpid());
    fflush(stdout);
    sink += read(0, &byte, 1);
    miss_files(2);
    puts("done");
    return 0;
}

KEEP static int outlive(void)
{
    return fork() == 0 ? wait_for_input() : 3;
}

KEEP static int ask_for_tracer(void)
{
    int status = 0;

    if (fork() == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
    wait(&status);
    return status != 0;
}

KEEP static int print_user(void)
{
    printf("%d\n", geteuid());
    return 0;
}

/* Runs the remaining arguments where ptrace fails, or kills. */
KEEP static int forbid(void)
{
    bool kills = strcmp(arguments[2], "kill") == 0;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) == 0)
        execvp(arguments[3], arguments + 3);
    return 1;
}

#define SCENE(name)                                                                                \
    if (strcmp(argv[1], #name) == 0)                                                               \
    return name()

int main(int argc, char **argv)
{
    arguments = argv;
    if (argc < 2)
        return 2;
    SCENE(basic);
    SCENE(odd_numbers);
    SCENE(tree);
    SCENE(ignored_signals);
    SCENE(short_waits);
    SCENE(wait_for_input);
    SCENE(outlive);
    SCENE(ask_for_tracer);
    SCENE(print_user);
    SCENE(forbid);
    return 2;
}
