/* A model's figures by source line. */
#ifndef ARCTALLY_LINE_GROUPS_H
#define ARCTALLY_LINE_GROUPS_H

#include "group.h"

/* Adds to a keyed table of struct group. What has no line goes under its function. */
void group_by_line(struct table *groups, const struct model *model, const bool *is_selected);

#endif
