/* Where the arena comes from: a new file, another process's, or a move to another directory. */
#ifndef ARCTALLY_LIB_STORE_ARENA_FILE_H
#define ARCTALLY_LIB_STORE_ARENA_FILE_H

#include "arena.h"
#include "lib/base/output.h"

/* Sized for threads that take `block_size` bytes each. Returns 0, or why the arena is not in a
   file; it is then in plain memory, unless `arena` is NULL. `directory` may be an error to pass on.
 */
int arena_create(int directory, const char *directory_path, uint64_t block_size);

/* For the command: maps a running program's arena. `path` has to last until arena_leave. A message
   does not name the file. */
bool arena_join(const char *path, bool for_writing, struct failure *failure);
void arena_leave(void);

/* A directory and its path; or with no path, a file from arena_offer_file, which gets closed. */
struct arena_place {
    int fd;
    const char *path;
};

/* For the command: a file for a process that can't reach the directory. It can't grow, so it starts
   long. Once it has a header, it has to be given its name. */
int arena_offer_file(int directory, char name[TEMPORARY_NAME_SIZE]);

/* Puts a copy in that place under the same addresses, which instrumented code may be holding. The
   copy has only the lanes of process `number`, as process 1. The gate must be closed. */
int arena_move(struct arena_place place, uint32_t number);
/* The same into private memory, which leaves the file alone from then on. */
int arena_withdraw(uint32_t number);

#endif
