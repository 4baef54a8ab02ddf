/* Names for readers that know a function by its name alone. */
#ifndef ARCTALLY_TOOL_EXPORT_DISPLAY_NAMES_H
#define ARCTALLY_TOOL_EXPORT_DISPLAY_NAMES_H

#include "tool/model/model.h"

enum name_form { AS_TITLE, AS_SOURCE_NAME, AS_NAME };

/* A printable name for each function. Where functions that were seen share a name, it is followed
   by their module, their source file or a number: whatever tells them apart. */
char **distinct_names(const struct model *model, enum name_form form);

#endif
