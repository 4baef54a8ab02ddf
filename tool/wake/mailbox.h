/* What the commands that work on one process tell each other. It lies in the vDSO's ELF header,
   which static programs have too, and which outlasts every module. A fork has a copy. */
#ifndef ARCTALLY_TOOL_WAKE_MAILBOX_H
#define ARCTALLY_TOOL_WAKE_MAILBOX_H

#include "remote.h"

/* Its fields are e_entry and e_flags, which have no use there. */
struct mailbox {
    unsigned char identification[24];
    uint64_t summons; /* of the runtime that a keeper has last seen, or 0 */
    uint64_t table_offsets[2];
    uint16_t mark;       /* the keeper tells by this whether two processes share their memory */
    uint8_t wants_sleep; /* `ctl sleep` tells the keeper so */
    uint8_t vigil;       /* when a keeper that has yet to wake it was last there, or 0 */
};

#define MAILBOX_SET(remote, field, value)                                                          \
    mailbox_write(remote, offsetof(struct mailbox, field),                                         \
                  &(__typeof__((struct mailbox){0}.field)){value},                                 \
                  sizeof(struct mailbox){0}.field)

/* All zeros if it can't be read. */
struct mailbox read_mailbox(const struct remote *remote);
bool mailbox_write(const struct remote *remote, size_t offset, const void *buffer, size_t size);

/* Until a process is awake, all the doors that its keeper has leased may be unloaded. So the keeper
   also says in this way that it is there. */
void begin_vigil(const struct remote *remote);
/* Fails if it has been ended, or the mailbox is blank after an exec. */
bool keep_vigil(const struct remote *remote);
bool is_vigil_kept(const struct remote *remote);

#endif
