/* What the commands share of reading their options. */
#ifndef ARCTALLY_TOOL_UTIL_OPTIONS_H
#define ARCTALLY_TOOL_UTIL_OPTIONS_H

#include <argp.h>
#include <sys/types.h>

/* -i and -o. */
struct files {
    const char *input;  /* never NULL after parsing */
    const char *output; /* NULL for standard output */
};

/* Returns the profile to read when there is no -i: $ARCTALLY_DIR, or else the default name. */
const char *default_profile(void);

void parse_options(const struct argp *parser, int argc, char **argv, unsigned flags, void *input);
/* These three end the program on a bad value. `choices` ends with NULL. */
size_t parse_choice(const struct argp_state *state, const char *option, const char *value,
                    const char *const *choices);
size_t parse_count(const struct argp_state *state, const char *option, const char *value);
pid_t parse_process_id(const struct argp_state *state, const char *value);
/* The number that `value` holds, perhaps with `unit` after it; or NaN, which is in no range. */
double read_decimal(const char *value, const char *unit);
/* At ARGP_KEY_ARG: takes that argument and all that follow, options or not. */
char **take_rest_of_line(struct argp_state *state);

#endif
