#include "mailbox.h"

#include "lease.h"

#include <sys/auxv.h>

struct mailbox read_mailbox(const struct remote *remote)
{
    const struct mailbox *untouched = (const void *)getauxval(AT_SYSINFO_EHDR);
    struct mailbox mailbox;

    if (!remote->vdso || !remote_read(remote, remote->vdso, &mailbox, sizeof mailbox))
        return (struct mailbox){0};
    /* Some kernels give their vDSO an entry point. */
    if (mailbox.summons == untouched->summons)
        mailbox.summons = 0;
    return mailbox;
}

bool mailbox_write(const struct remote *remote, size_t offset, const void *buffer, size_t size)
{
    return remote->vdso && remote_write(remote, remote->vdso + offset, buffer, size);
}

/* In a lease's ticks, from 1 to 255. */
static uint8_t vigil_time(uint32_t ticks_ago)
{
    return (uint8_t)((lease_time(lease_clock()) - ticks_ago) % UINT8_MAX + 1);
}

void begin_vigil(const struct remote *remote)
{
    MAILBOX_SET(remote, vigil, vigil_time(0));
}

bool keep_vigil(const struct remote *remote)
{
    uint8_t vigil = read_mailbox(remote).vigil;

    if (vigil && vigil != vigil_time(0))
        begin_vigil(remote);
    return vigil != 0;
}

bool is_vigil_kept(const struct remote *remote)
{
    uint8_t vigil = read_mailbox(remote).vigil;
    bool is_kept = false;

    for (uint32_t ticks = 0; ticks <= ARCTALLY_LEASE; ticks++)
        is_kept |= vigil == vigil_time(ticks);
    return is_kept;
}
