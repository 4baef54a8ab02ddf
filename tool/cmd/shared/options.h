/* What the commands share of reading their options. */
#ifndef ARCTALLY_TOOL_CMD_SHARED_OPTIONS_H
#define ARCTALLY_TOOL_CMD_SHARED_OPTIONS_H

#include "lib/base/table.h"

#include <argp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Returns the profile to read when there is no -i: $ARCTALLY_DIR, or else the default name. */
const char *default_profile(void);

/* These three end the program on a bad value. `choices` ends with NULL. */
size_t parse_choice(const struct argp_state *state, const char *option, const char *value,
                    const char *const *choices);
size_t parse_count(const struct argp_state *state, const char *option, const char *value);
pid_t parse_process_id(const struct argp_state *state, const char *value);
/* The number that `value` holds, perhaps with `unit` after it; or NaN, which is in no range. */
double read_decimal(const char *value, const char *unit);

/* An option or an operand as it was given, and the member of the command's options that it sets. */
struct setting {
    struct argp_state *state;
    const struct option_rule *rule;
    char *value;
    void *member;
};

/* It ends the program on a bad value. */
typedef void setter(const struct setting *setting);

/* These set a bool, a size_t, a double by `range`, an enum by `choices`, and a const char *. */
setter set_flag, set_count, set_number, set_choice, set_text;
/* These set a const char * to a path without trailing slashes, and add to a LIST of const char *.
 */
setter set_folder, add_to_list;
/* Sets a char ** to this operand and all that follows it, options or not. */
setter set_command;

struct number_range {
    double least, most;
    const char *unit;        /* it may follow the number */
    const char *description; /* of what the option takes */
};

struct option_rule {
    const char *name;
    char letter; /* or 0 */
    const char *argument, *help;
    setter *set;
    size_t offset;
    size_t mark; /* the offset + 1 of a bool that says that it was given; or 0 */
    const char *const *choices;
    struct number_range range;
    char *implied;    /* the value that an option without an argument stands for */
    int flags, group; /* as argp has them */
};

/* For a rule, in a file whose command has a `struct options`. SETS goes by the member's type. */
#define SETS_BY(setter, member) .set = (setter), .offset = offsetof(struct options, member)
// clang-format off
#define SETS(member) SETS_BY(_Generic(((struct options *)0)->member, \
    bool: set_flag, size_t: set_count, double: set_number, unsigned: set_choice, \
    const char *: set_text, struct table: add_to_list, char **: set_command), member)
// clang-format on
#define MARKS(member) .mark = (offsetof(struct options, member) + 1)

/* A command's line. What is NULL or zero here, it does without. */
struct syntax {
    const struct option_rule *rules; /* the last has no setter */
    struct option_rule operand;
    unsigned most_operands;
    const char *missing_operand; /* the message if there is none */
    void (*finish)(void *options, const struct argp_state *state);
    const char *usage, *doc;
    const struct syntax *child; /* options that other commands have too */
    size_t child_offset;        /* of what those set */
};

/* For a command that reads no query. */
void parse_command(const struct syntax *syntax, void *options, int argc, char **argv);

#endif
