/* Finds the sources that a list of packages or a program calls for. */
#ifndef ARCTALLY_TOOL_REBUILD_SELECTION_H
#define ARCTALLY_TOOL_REBUILD_SELECTION_H

#include "run.h"

/* Adds the entries of a list file, or for "-" of standard input, to a LIST of const char *. */
bool read_package_list(const char *path, struct table *entries, struct failure *failure);

/* Adds the source packages of the program and of the libraries that it loads to a LIST of const
   char *. */
bool find_program_sources(const char *program, struct table *sources, struct failure *failure);

/* Adds a job for each entry. The packages of one source share a job. */
void select_listed(struct run *run, const struct table *entries);
/* Adds a job for each source, unless it has to stay plain. */
void select_sources(struct run *run, const struct table *sources);

#endif
