/* The lines and inlined functions at a profile's places: from the profile itself, or else from the
   binaries. What is damaged becomes a warning. */
#ifndef ARCTALLY_SOURCE_LINES_H
#define ARCTALLY_SOURCE_LINES_H

#include "profile.h"

/* Looks up the places of all samples, and of the functions that were called; with `with_sites`,
   those of all counted calls too. */
void profile_find_sources(struct profile *profile, bool with_sites);
/* Looks up all that any report may need, for a profile that is to be stored. */
void profile_find_all_sources(struct profile *profile);
/* For all of one module's instrumented code. Returns false if it has no debug data. */
bool profile_find_module_sources(struct profile *profile, uint32_t number);
/* For a LIST of uint64_t places. */
void profile_find_sources_at(struct profile *profile, const struct table *places);

/* What has been found of a module; NULL for number 0. */
struct module_source *profile_module_source(const struct profile *profile, uint32_t number);

/* Stores the names and lines that were found on this machine in a profile directory, so that it
   reads the same elsewhere. Returns the first error. */
int profile_store_findings(struct profile *profile, int directory);

#endif
