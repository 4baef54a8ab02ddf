/* One line for each stack: its functions from the root, and its nanoseconds or instructions. An
   inlined frame ends in "_[i]", which flamegraph.pl gives a colour of its own. */
#include "display_names.h"
#include "export.h"
#include "tool/model/call_tree.h"

#include <inttypes.h>
#include <string.h>

/* The format has no escapes, and a number after a blank would be read as a second weight. */
static void remove_separators(char *title)
{
    for (char *at = title; (at = strchr(at, ';'));)
        *at = ':';
    char *blank = strrchr(title, ' ');
    if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
        *blank = '_';
}

void export_folded(FILE *out, const struct export_request *request)
{
    struct call_tree tree = tree_for(request->model, request->figure);
    char **titles = distinct_names(
        request->model, request->model->scope.inlining == INLINED_NONE ? AS_NAME : AS_SOURCE_NAME);

    for (size_t i = 0; i < request->model->function_count; i++)
        remove_separators(titles[i]);
    for (size_t i = 0; i < tree.node_count; i++) {
        if (!tree.nodes[i].figures.of[request->figure].value)
            continue;
        for (size_t depth = call_tree_stack(&tree, i); depth-- > 0;) {
            const struct call_node *node = &tree.nodes[tree.stack[depth]];
            fputs(titles[node->function], out);
            fputs(node->is_inlined ? "_[i]" : "", out);
            fputc(depth ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 "\n", tree.nodes[i].figures.of[request->figure].value);
    }
}
