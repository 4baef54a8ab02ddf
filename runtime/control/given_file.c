#include "given_file.h"

#include "lib/base/system.h"
#include "runtime/core/summons.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { POLL_NS = 100000, POLLS = 6000 };

static int receive_file(int socket)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = "";
    const struct cmsghdr *part = (const void *)control;
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct pollfd waiting = {socket, POLLIN, 0};
    int fd = -1;

    long result = 0;
    /* A keeper that can't take the socket says so by clearing its number. */
    for (unsigned polls = 0; !result && polls < POLLS && LOAD(summons.socket); polls++)
        result = SYSCALL(ppoll, &waiting, 1, &((struct timespec){0, POLL_NS}));
    if (result == 0)
        return -ETIMEDOUT;
    if (result > 0)
        result = SYSCALL(recvmsg, socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (result < 0)
        return (int)result;
    if (part->cmsg_len != CMSG_LEN(sizeof fd) || part->cmsg_type != SCM_RIGHTS)
        return -EACCES;
    memcpy(&fd, CMSG_DATA(part), sizeof fd);
    return fd;
}

int ask_for_file(void)
{
    int ends[2] = {-1, -1};
    int result = may_call(SYS_close)
                     ? (int)SYSCALL(socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                     : -EPERM;

    if (result < 0)
        return result;
    STORE(summons.socket, ends[1] + 1);
    result = receive_file(ends[0]);
    STORE(summons.socket, 0);
    close_file(ends[0]);
    close_file(ends[1]);
    return result;
}

void await_name_of_file(void)
{
    STORE(summons.awaits_name, true);
    for (unsigned polls = 0; polls < POLLS && LOAD(summons.awaits_name); polls++)
        sleep_ns(POLL_NS);
    STORE(summons.awaits_name, false);
}
