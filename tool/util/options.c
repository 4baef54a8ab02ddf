#include "options.h"

#include "lib/layout/format.h"
#include "message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *default_profile(void)
{
    const char *chosen = getenv("ARCTALLY_DIR");
    return chosen && chosen[0] ? chosen : DEFAULT_PROFILE;
}

void parse_options(const struct argp *parser, int argc, char **argv, unsigned flags, void *input)
{
    argp_err_exit_status = STATUS_MISUSE;
    if (argp_parse(parser, argc, argv, flags, NULL, input) != 0)
        exit(STATUS_MISUSE);
}

size_t parse_choice(const struct argp_state *state, const char *option, const char *value,
                    const char *const *choices)
{
    char list[256] = "";

    for (size_t i = 0; choices[i]; i++) {
        if (strcmp(value, choices[i]) == 0)
            return i;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s",
                 i == 0 ? "" : (choices[i + 1] ? ", " : " or "), choices[i]);
    }
    argp_error(state, "%s takes %s, not '%s'", option, list, value);
    exit(STATUS_MISUSE);
}

size_t parse_count(const struct argp_state *state, const char *option, const char *value)
{
    char *end = NULL;
    errno = 0;
    unsigned long count = strtoul(value, &end, 10);
    if (value[0] < '0' || value[0] > '9' || *end || errno)
        argp_error(state, "%s takes a whole number, not '%s'", option, value);
    return count;
}

double read_decimal(const char *value, const char *unit)
{
    char *end = NULL;
    double number = strtod(value, &end);
    return end != value && (!*end || strcmp(end, unit) == 0) ? number : NAN;
}

char **take_rest_of_line(struct argp_state *state)
{
    char **rest = &state->argv[state->next - 1];
    state->next = state->argc;
    return rest;
}

pid_t parse_process_id(const struct argp_state *state, const char *value)
{
    size_t number = parse_count(state, "--pid", value);

    if (number - 1 >= INT32_MAX)
        argp_error(state, "--pid takes a process ID, not '%s'", value);
    return (pid_t)number;
}
