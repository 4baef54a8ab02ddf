#include "messages.h"

#include "lib/base/guest.h"
#include "summons.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <termios.h>

static bool is_quiet;

void silence_messages(void)
{
    is_quiet = true;
}

void say(bool at_start_up, const char *first, const char *second)
{
    struct termios terminal;
    if (is_quiet || summons.serial || (!at_start_up && SYSCALL(ioctl, 2, TCGETS, &terminal) != 0))
        return;

    struct iovec parts[] = {
        {"arctally: ", strlen("arctally: ")},
        {(char *)first, strlen(first)},
        {(char *)second, strlen(second)},
        {"\n", 1},
    };
    long result = SYSCALL(writev, 2, parts, COUNT_OF(parts));
    if (result == -EPIPE || result == -EFBIG) {
        /* The signal that came with it would kill the program. */
        uint64_t raised = signal_bit(result == -EPIPE ? SIGPIPE : SIGXFSZ);
        SYSCALL(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    }
}
