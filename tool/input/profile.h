/* A profile opened for a command. */
#ifndef ARCTALLY_TOOL_INPUT_PROFILE_H
#define ARCTALLY_TOOL_INPUT_PROFILE_H

#include "lib/profile/calls.h"

struct profile {
    const char *path;
    struct tally tally;
    struct call_graph graph;
    struct table warnings; /* const char * */
    struct log_view *log;  /* NULL but for a snapshot log, whose tally and graph are empty */
};

enum profile_option {
    KEEP_THREADS = 1 << 0,
    ALLOW_EMPTY = 1 << 1,
    ALLOW_LOG = 1 << 2,
};

/* Ends the program, with the cause, if the profile can't be read. */
struct profile *profile_open(const char *path, unsigned options);

bool profile_is_empty(const struct profile *profile);
/* The likely reason for that. */
extern const char empty_profile_advice[];

void profile_warn(struct profile *profile, const char *warning);
void print_warnings(const struct profile *profile);
/* For a command that reads several profiles. */
void print_named_warnings(const struct profile *profile);

/* Stores the names that were found on this machine in the profile, so that it reads the same
   elsewhere. Returns the first error. */
int profile_store_names(const struct profile *profile, int directory);

#endif
