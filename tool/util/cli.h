/* What every command shares: its entry in the list, option parsing, messages and memory. */
#ifndef ARCTALLY_TOOL_CLI_H
#define ARCTALLY_TOOL_CLI_H

#include "profile/system.h"

#include <argp.h>
#include <stdnoreturn.h>

enum { STATUS_FAILURE = 1, STATUS_MISUSE = 2, STATUS_INCOMPARABLE = 3 };

struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv); /* argv[0] is "arctally NAME" */
};

extern const struct command build_command, snap_command;
extern const struct command flags_command, record_command, report_command, graph_command,
    annotate_command, diff_command, merge_command, export_command, prof_command, info_command;
extern const struct command ctl_command, top_command, rebuild_command;

/* -i and -o. A command's parser passes one of these as its first child's input. */
struct files {
    const char *input;  /* never NULL after parsing */
    const char *output; /* NULL for standard output */
};

extern const struct argp files_parser;

/* $ARCTALLY_DIR, or else the default. */
const char *default_profile(void);
/* A shell completes a directory's name with one. */
const char *without_trailing_slashes(const char *path);

void parse_options(const struct argp *parser, int argc, char **argv, unsigned flags, void *input);
/* These two end the program on a bad value. `choices` ends with NULL. */
size_t parse_choice(const struct argp_state *state, const char *option, const char *value,
                    const char *const *choices);
size_t parse_count(const struct argp_state *state, const char *option, const char *value);
/* The number that `value` holds, perhaps with `unit` after it; or NaN, which is in no range. */
double read_decimal(const char *value, const char *unit);
/* At ARGP_KEY_ARG: takes that argument and all that follow, options or not. */
char **take_rest_of_line(struct argp_state *state);

void print_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These end the program if there is no memory. A command's memory is freed by its exit. */
void *checked(void *allocation) __attribute__((returns_nonnull));
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* As one word of a shell's command, in quotes if it needs them. */
const char *quoted_for_shell(const char *text);

static inline int compare_ascending(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static inline int compare_descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

#endif
