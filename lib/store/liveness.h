/* Whether any process can still write to an arena. Only what is known to be dead may be compacted,
   removed or retired.

   An arena's processes hold a lock on it through their mappings. A lock that is refused proves
   life. One that is granted proves little: overlayfs drops it with the descriptor, and cluster file
   systems can keep it on one node. So both sides try their locks out, and the arena says where it
   runs. */
#ifndef ARCTALLY_LIB_STORE_LIVENESS_H
#define ARCTALLY_LIB_STORE_LIVENESS_H

#include "lib/layout/arena.h"

#include <stdbool.h>

enum liveness { DEAD, ALIVE, MAYBE_ALIVE };

/* `fd` is the arena `name` in `directory`. It may be left with a shared lock. */
enum liveness arena_liveness(int directory, const char *name, int fd);
/* The same by name. An arena that is gone is dead. */
enum liveness named_arena_liveness(int directory, const char *name);

/* For the calling process and the file `fd`; without HOME_KEEPS_LOCK. */
struct arena_home own_home(int fd);

/* Whether someone holds an exclusive lock on the file. */
bool is_locked(int directory, const char *name);

/* Whether a lock on this file keeps out every other process that can reach it. `fd` must hold one.
 */
bool lock_is_enough(int directory, const char *name, int fd);

#endif
