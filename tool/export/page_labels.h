/* The names under which an HTML page shows its functions. */
#ifndef ARCTALLY_TOOL_EXPORT_PAGE_LABELS_H
#define ARCTALLY_TOOL_EXPORT_PAGE_LABELS_H

#include "page_functions.h"

/* Gives each struct page_function a label that no other has. That is its name without the return
   type, the template arguments and the parameters, and then with whichever of those tell it from
   its namesakes. */
void give_labels(const struct table *functions);

#endif
