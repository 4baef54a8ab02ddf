/* The files that the program writes from its profile. Signals must be blocked. Each function
   returns the first error. */
#ifndef ARCTALLY_RUNTIME_DUMP_H
#define ARCTALLY_RUNTIME_DUMP_H

enum dump_occasion {
    DUMP_AT_EXIT, /* the only one that ARCTALLY_CLASSIC=off silences */
    DUMP_ON_REQUEST,
    DUMP_IN_HANDLER, /* takes no lock */
};

int dump_classic_files(enum dump_occasion occasion);

/* A finished profile in the new directory `path`, or nothing. */
int dump_snapshot(const char *path);

#endif
