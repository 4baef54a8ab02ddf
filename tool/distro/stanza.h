/* Debian's control data: paragraphs of fields, as apt and dpkg print them. */
#ifndef ARCTALLY_TOOL_DISTRO_STANZA_H
#define ARCTALLY_TOOL_DISTRO_STANZA_H

#include "tool/util/word_list.h"

/* Returns a LIST of const char *. `text` may be NULL. */
struct table split_stanzas(const char *text);

/* The value, with any lines that continue it; or "" if there is no such field. */
const char *stanza_field(const char *stanza, const char *name);
/* Returns a copy in which the field has this value. */
const char *with_field(const char *stanza, const char *name, const char *value);

/* These give the source package that a binary package was built from. */
const char *source_name_in(const char *stanza);
const char *source_version_in(const char *stanza);

/* The fields that tie a package to others. The list ends with NULL. */
extern const char *const relation_fields[];

/* One alternative of such a field, as in "libc6:any (>= 2.34)". What it lacks is "". */
struct relation {
    const char *name, *qualifier, *comparison, *version;
};

struct relation read_relation(const char *text);

/* Returns the field's value, in which `change` has been given each alternative to alter. */
const char *changed_relations(const char *value, void (*change)(struct relation *, void *),
                              void *context);

#endif
