/* The names under which an HTML page shows its functions. */
#ifndef ARCTALLY_TOOL_PAGE_LABELS_H
#define ARCTALLY_TOOL_PAGE_LABELS_H

#include "tool/model/model.h"

struct page_function {
    uint64_t key;
    const struct model *model; /* the first that it was met in */
    const struct function *function;
    const char *label;
    bool is_counted;
};

/* Gives each struct page_function a label that no other has. That is its name without the return
   type, the template arguments and the parameters, and then with whichever of those tell it from
   its namesakes. */
void give_labels(const struct table *functions);

#endif
