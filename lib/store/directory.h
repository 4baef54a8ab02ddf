/* A profile directory: its files. */
#ifndef ARCTALLY_LIB_STORE_DIRECTORY_H
#define ARCTALLY_LIB_STORE_DIRECTORY_H

#include "lib/base/table.h"
#include "lib/base/text.h"

enum { ARENA_NAME_SIZE = 32 };

void arena_file_name(uint64_t id, char name[ARENA_NAME_SIZE]);
/* 0 if `name` is not an arena's. */
uint64_t arena_id_of(const char *name);
bool is_observers_file(const char *name);

/* Appends each entry's name to `names`, a LIST of const char *. */
int list_directory(int directory, struct table *names);

/* Whether arctally made a file of this name in a profile directory. */
bool is_profile_file(const char *name);

/* Removes all such files. */
void profile_remove(int directory);
/* Moves those among `names` to the directory `to`, or removes them if that is -1. */
void clear_profile(int directory, const struct table *names, int to);

/* Leaves a mark that needs no disk space: some process could store nothing, because of `error`. */
void profile_mark_loss(int directory, int error);

#endif
