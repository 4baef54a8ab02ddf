/* The options that all commands which read a profile have in common, and their one parser. */
#ifndef ARCTALLY_TOOL_CMD_SHARED_QUERY_H
#define ARCTALLY_TOOL_CMD_SHARED_QUERY_H

#include "options.h"
#include "tool/model/stack_filter.h"

/* A command takes those of these that make sense for it. */
enum query_part {
    TAKES_FILES = 1 << 0,    /* -i and -o */
    TAKES_ORIGINS = 1 << 1,  /* --thread, --region and --rank */
    TAKES_RANGE = 1 << 2,    /* --from and --to */
    TAKES_INLINING = 1 << 3, /* --inline and --no-inline */
    TAKES_FOLDING = 1 << 4,  /* --fold-std */
    TAKES_STACKS = 1 << 5,   /* --focus and --ignore */
    TAKES_MODULES = 1 << 6,
    TAKES_METRIC = 1 << 7,
    TAKES_PAGE_SOURCE = 1 << 8, /* --no-source and --source-dir, for an HTML page */
    TAKES_STRETCH = 1 << 9,     /* --since and --until */
    TAKES_VIEW = TAKES_FILES | TAKES_ORIGINS | TAKES_RANGE | TAKES_INLINING | TAKES_FOLDING |
                 TAKES_STACKS | TAKES_STRETCH,
};

/* It can't move once it is parsed. */
struct query {
    struct zone zone;
    const char *input, *output; /* the second is NULL for standard output */
    bool has_input, has_output; /* on the command line */
    struct selection selection;
    struct snapshot_range range;
    struct stretch_of_time stretch;
    bool has_stretch;
    struct stack_filter stacks;
    struct table modules; /* const char *: patterns */
    bool has_inlining, folds_std;
    enum inlining inlining;
    bool has_metric;
    enum figure metric;
    bool omits_source;
    const char *source_directory;
};

/* `syntax` has the command's other options, which it sets in the `struct options` that starts with
 * `query`. */
void parse_query(struct query *query, unsigned parts, const struct syntax *syntax, int argc,
                 char **argv);

/* Sets an enum figure to the one that --sort names, or to BY_NAME. */
setter set_sort_key;
#define BY_NAME FIGURES

/* Gives the scope the query's folding, and its inlining if it has chosen one. */
struct model_scope scope_of(const struct query *query, struct model_scope scope);
/* Whether a function of that module passes --module. */
bool is_chosen_module(const struct query *query, const char *module);
/* For a command that takes one --module: the last, or NULL. */
const char *chosen_module(const struct query *query);

#endif
