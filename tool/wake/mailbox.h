/* What the commands that work on one process tell each other. It lies in e_flags of the vDSO's ELF
   header, which is unused, is in static programs too, and outlasts every module. */
#ifndef ARCTALLY_TOOL_WAKE_MAILBOX_H
#define ARCTALLY_TOOL_WAKE_MAILBOX_H

#include "remote.h"

#include <elf.h>

struct mailbox {
    uint16_t mark;       /* the keeper tells by this whether two processes share their memory */
    uint8_t wants_sleep; /* `ctl sleep` tells the keeper so */
};

static inline uint64_t mailbox_address(const struct remote *remote)
{
    return remote->vdso + offsetof(Elf64_Ehdr, e_flags);
}

/* All zeros if it can't be read. */
static inline struct mailbox read_mailbox(const struct remote *remote)
{
    struct mailbox mailbox;

    return remote->vdso && remote_read(remote, mailbox_address(remote), &mailbox, sizeof mailbox)
               ? mailbox
               : (struct mailbox){0};
}

static inline bool set_mark(const struct remote *remote, uint16_t mark)
{
    return remote->vdso && REMOTE_SET(remote, mailbox_address(remote), struct mailbox, mark, mark);
}

static inline bool set_wish_to_sleep(const struct remote *remote, bool wants_sleep)
{
    return remote->vdso &&
           REMOTE_SET(remote, mailbox_address(remote), struct mailbox, wants_sleep, wants_sleep);
}

#endif
