/* Which gmon.out and mon.out files a profile gives, and where they go. */
#ifndef ARCTALLY_LIB_PROFILE_CLASSIC_H
#define ARCTALLY_LIB_PROFILE_CLASSIC_H

#include "classic_view.h"

enum classic_format { CLASSIC_GMON, CLASSIC_MON, CLASSIC_FORMATS };

const char *classic_file_name(enum classic_format format);

/* Whether the module's calls were counted, so that it has classic files. */
bool has_classic_files(const struct tally_module *module);

/* Whether it was linked with -pg too. It then goes on getting glibc's gmon.out, and ours has to
   have another name. */
bool writes_its_own_gmon(const struct tally_module *executable);

/* The module that gets the plain names gmon.out and mon.out at the end of a run, or 0. */
uint32_t classic_main_module(const struct tally *tally);

int classic_write_view(const struct classic_view *view, enum classic_format format, int directory,
                       const char *name);

/* Writes one file for a module that has_classic_files. */
int classic_write(const struct call_graph *graph, uint32_t module, enum classic_format format,
                  int directory, const char *name);

struct classic_plan {
    const char *folder;          /* for the main module's pair; or NULL */
    bool skips[CLASSIC_FORMATS]; /* of that pair */
    /* Which other modules get a named pair in the profile; NULL for all. */
    bool (*gets_pair)(const struct tally_module *module);
};

/* Writes all that it can. Returns the first error, with a message that names the file. */
int classic_write_run(const struct call_graph *graph, const struct classic_plan *plan,
                      struct failure *failure);

#endif
