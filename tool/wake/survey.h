/* Finds the dormant modules of a running process. */
#ifndef ARCTALLY_TOOL_WAKE_SURVEY_H
#define ARCTALLY_TOOL_WAKE_SURVEY_H

#include "lib/profile/description.h"
#include "remote.h"

struct dormant_module {
    uint64_t door, door_code; /* their addresses in the process */
    uint64_t bias, start;
    uint64_t fingerprint; /* of its headers and notes */
    /* Made from the very file that is mapped. NULL if that can't be read: the module is then woken
       only once a thread comes to another's door. */
    const struct description *description;
};

struct survey {
    struct table modules;    /* struct dormant_module: those whose constructor has run */
    uint64_t board;          /* the one that their doors name, or 0 */
    uint64_t arena;          /* the ID of the one that it maps, or 0 */
    char *arena_folder;      /* a path to that one's, to be freed; or NULL */
    struct failure obstacle; /* why there is no module with a description, if there is none */
};

/* A mapped file that has no path here is offered to binary_open. */
void survey_process(struct survey *survey, const struct remote *remote, struct zone *zone);

/* Whether the module at its place is still of that build. */
bool is_as_surveyed(const struct remote *remote, const struct dormant_module *module);

/* Puts a module's description into the profile. Another user's file may claim any build ID, so
   `is_trusted` lets this one replace a different one. Otherwise that is a failure. */
bool store_description(const struct description *description, int directory, bool is_trusted);

#endif
