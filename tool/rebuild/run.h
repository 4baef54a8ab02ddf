/* One run of `arctally rebuild`: its sources, and the steps that belong to none of them. */
#ifndef ARCTALLY_TOOL_REBUILD_RUN_H
#define ARCTALLY_TOOL_REBUILD_RUN_H

#include "tool/package/job.h"
#include "tool/util/destination.h"

#include <stdio.h>

struct run {
    struct rebuild shared; /* for the steps of the run as a whole */
    struct table jobs;     /* struct rebuild */
    bool has_failed;       /* one of those steps has */
};

/* Creates the output folder. On failure, that of `shared` says why. */
bool run_open(struct run *run, struct rebuild_options *options);
/* Adds a job for an argument of the command. One that `is_selected` names a source package of the
   archive, and gets no second job. */
void run_add(struct run *run, const char *argument, bool is_selected);
/* Prints why the last of the run's own steps failed. */
void run_note_failure(struct run *run);
/* Removes the run's private files. Its log stays only if something has failed. */
void run_close(struct run *run);

/* workers.c: Takes a run's sources through their steps, each in a process of its own. */

/* Returns when each job has its result, or an interruption has ended those that were running. It
   shows the progress, and keeps results.json up to date. */
void build_all(struct run *run);

/* selection.c: Finds the sources that a list of packages or a program calls for. */

/* Adds the entries of a list file, or for "-" of standard input, to a LIST of const char *. */
bool read_package_list(const char *path, struct table *entries, struct failure *failure);

/* Adds the source packages of the program and of the libraries that it loads to a LIST of const
   char *. */
bool find_program_sources(const char *program, struct table *sources, struct failure *failure);

/* Adds a job for each entry. The packages of one source share a job. */
void select_listed(struct run *run, const struct table *entries);
/* Adds a job for each source, unless it has to stay plain. */
void select_sources(struct run *run, const struct table *sources);

/* results.c: A run's results, as messages, as a table and as JSON. */

/* The result in words, with its reason. */
const char *result_text(const struct outcome *outcome);
/* Prints the job's remarks, and the first of its losses and differences. */
void print_findings(const struct rebuild *job);

/* Replaces results.json in the output folder. Only the first failure is reported. */
void save_results(struct run *run);
void print_results(const struct destination *destination, const struct run *run, bool as_json);

/* repository.c: Makes the output folder an apt repository. */

#define SOURCES_FILE "arctally.sources"

/* Indexes all the Debian packages in the folder, whichever run put them there, and writes the file
   that tells apt of it. Does nothing if there are none, and never were. */
bool index_repository(struct rebuild *shared);
/* Says how to install from it, if this run has built Debian packages. */
void print_installation_hint(const struct run *run);

/* restore.c: Puts the archive's packages back in place of the rebuilt ones. */

/* Fails if any rebuilt package is still installed. */
bool restore_archive_packages(const struct rebuild_options *options, struct failure *failure);

#endif
