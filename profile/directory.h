/* A profile directory: its files, and the start of a run in it. */
#ifndef ARCTALLY_PROFILE_DIRECTORY_H
#define ARCTALLY_PROFILE_DIRECTORY_H

#include "table.h"
#include "text.h"

enum { ARENA_NAME_SIZE = 32 };

void arena_file_name(uint64_t id, char name[ARENA_NAME_SIZE]);
/* 0 if `name` is not an arena's. */
uint64_t arena_id_of(const char *name);

/* Its processes hold an exclusive lock on an arena for as long as any has it mapped. */
bool arena_is_dead(int fd);

/* Appends each entry's name to `names`, a LIST of const char *. */
int list_directory(int directory, struct table *names);

/* Whether arctally made a file of this name in a profile directory. */
bool is_profile_file(const char *name);

/* Removes all such files. */
void profile_remove(int directory);

enum run_policy {
    RUN_JOIN,    /* add to the profile that is there */
    RUN_REPLACE, /* move it to PATH.old first, unless one of its processes is alive */
};

/* Creates the directory if need be, and returns it open, or -1 with failure->error set. The run
   counts as live until this process and its forks have died, called exec or begun another. */
int run_begin(const char *path, enum run_policy policy, struct failure *failure);

enum { LOCK_PATIENCE_MS = 5000 };

/* Takes the lock that folding and writing the classic files need. Returns it, or an error. */
int profile_lock(int directory, unsigned patience_ms);
void profile_unlock(int lock);

/* Leaves a mark that needs no disk space: some process could store nothing, because of `error`. */
void profile_mark_loss(int directory, int error);

#endif
