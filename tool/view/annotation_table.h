#ifndef ARCTALLY_TOOL_VIEW_ANNOTATION_TABLE_H
#define ARCTALLY_TOOL_VIEW_ANNOTATION_TABLE_H

#include "tool/model/annotation.h"
#include "tool/util/destination.h"

void write_annotations(const struct destination *destination, const struct model *model,
                       const struct annotation *annotations, size_t count);

#endif
