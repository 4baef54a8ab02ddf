/* The memory of a process that runs on meanwhile. */
#ifndef ARCTALLY_TOOL_WAKE_REMOTE_H
#define ARCTALLY_TOOL_WAKE_REMOTE_H

#include "lib/base/text.h"
#include "lib/base/zone.h"

#include <stdint.h>
#include <sys/types.h>

/* After the process's exit or exec, all reads and writes fail. */
struct remote {
    pid_t pid;
    int memory;    /* or -1 */
    uint64_t vdso; /* its address, or 0 */
};

bool remote_open(struct remote *remote, struct failure *failure);
void remote_close(struct remote *remote);
bool remote_read(const struct remote *remote, uint64_t address, void *buffer, size_t size);
/* It writes to code too, which makes those pages the process's own. */
bool remote_write(const struct remote *remote, uint64_t address, const void *buffer, size_t size);

/* Sets one field of the structure at `address`. */
// NOLINTBEGIN(bugprone-macro-parentheses): it names a type and a field
#define REMOTE_SET(remote, address, type, field, value)                                            \
    remote_write(remote, (address) + offsetof(type, field),                                        \
                 &(__typeof__(((type *)0)->field)){value}, sizeof((type *)0)->field)
// NOLINTEND(bugprone-macro-parentheses)

/* An entry of its auxiliary vector, or 0. */
uint64_t remote_auxiliary(const struct remote *remote, uint64_t type);

/* Runs `job`, and returns false if a fault has ended it. Another user's process can cut a file
   short that is mapped here. */
bool survives_faults(void (*job)(void *), void *data);

#endif
