/* Waits in pause(). When a waking gives its stack of 1 MB back, a child sends it SIGUSR1. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void note(int signal)
{
    (void)signal;
}

static int listen_for_unmapping(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munmap, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 1 << 20, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &(struct sock_fprog){sizeof filter / sizeof *filter, filter});
}

/* The door's call is the only one that the program's own file makes. */
static void signal_from_the_door(int listener)
{
    extern const char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier) */

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (struct seccomp_notif call = {0}; ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0;
         call = (struct seccomp_notif){0}) {
        const char *site = (const char *)call.data.instruction_pointer;
        if (site > __executable_start && site < etext)
            kill(getppid(), SIGUSR1);
        ioctl(
            listener, SECCOMP_IOCTL_NOTIF_SEND,
            &(struct seccomp_notif_resp){.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
    _exit(0);
}

int main(void)
{
    int listener = listen_for_unmapping();

    if (listener < 0 || sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note}, NULL) != 0)
        return 2;
    if (fork() == 0)
        signal_from_the_door(listener);
    close(listener);
    puts("ready");
    fflush(stdout);
    puts(pause() == -1 && errno == EINTR ? "interrupted" : "returned");
    getchar();
    return 0;
}
