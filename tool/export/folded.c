/* One line for each stack: its functions from the root, and its self time in nanoseconds. */
#include "display_names.h"
#include "export.h"
#include "tool/model/call_tree.h"

#include <inttypes.h>
#include <string.h>

/* The format has no escapes, and a number after a blank would be read as a second weight. */
static void remove_separators(char *label)
{
    for (char *at = label; (at = strchr(at, ';'));)
        *at = ':';
    char *blank = strrchr(label, ' ');
    if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
        *blank = '_';
}

void export_folded(FILE *out, const struct export_request *request)
{
    struct call_tree tree = call_tree_of(request->model);
    char **labels = function_labels(request->model);

    for (size_t i = 0; i < request->model->function_count; i++)
        remove_separators(labels[i]);
    for (size_t i = 0; i < tree.node_count; i++) {
        if (!tree.nodes[i].self.nanoseconds)
            continue;
        for (size_t depth = call_tree_stack(&tree, i); depth-- > 0;) {
            fputs(labels[tree.stack[depth]], out);
            fputc(depth ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 "\n", tree.nodes[i].self.nanoseconds);
    }
}
