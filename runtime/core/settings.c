#include "settings.h"

#include "environment.h"
#include "lent_environment.h"
#include "lib/base/guest.h"
#include "lib/base/hash.h"
#include "lib/layout/format.h"
#include "messages.h"
#include "summons.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_REALTIME = 34 };

struct settings settings;

static const char *variable_to_export;

static const char *nonempty_variable(const char *name)
{
    const char *value = variable(name);
    return value && value[0] ? value : NULL;
}

/* Returns a copy that lasts. Settings can't point into the environment, which programs write over
 * to set their title. */
static char *joined(const char *first, const char *separator, const char *second)
{
    size_t size = strlen(first) + strlen(separator) + strlen(second) + 1;
    char *text = take_memory(size);
    if (text)
        format_text(text, size, "%s%s%s", first, separator, second);
    return text;
}

bool settings_wake_dormant(void)
{
    return nonempty_variable("ARCTALLY_DIR") != NULL;
}

bool settings_make_dormant(void)
{
    const char *start = variable("ARCTALLY_START");
    return start && strcmp(start, "dormant") == 0;
}

void settings_choose_directory(const char *path)
{
    settings.policy = RUN_JOIN;
    settings.profile_path = settings.classic_path = path;
    variable_to_export =
        path && (!is_serving() || summons.wish.passes_directory) ? "ARCTALLY_DIR" : NULL;
}

static void read_paths(void)
{
    const char *chosen = nonempty_variable("ARCTALLY_DIR");
    const char *run = nonempty_variable("ARCTALLY_RUN");

    settings.policy = chosen || run ? RUN_JOIN : RUN_REPLACE;
    settings.profile_path = absolute_path(chosen ? chosen : run ? run : DEFAULT_PROFILE);
    settings.classic_path = settings.profile_path;
    if (!settings.profile_path)
        return;
    if (chosen) {
        if (has_suffix(chosen, QUIET_MARK))
            silence_messages();
        variable_to_export = chosen[0] == '/' ? NULL : "ARCTALLY_DIR";
        return;
    }
    /* Whoever starts a program with no environment means it to have none. */
    variable_to_export = run || is_environment_empty() ? NULL : "ARCTALLY_RUN";
    char *parent = joined(settings.profile_path, "", "");
    if (parent)
        parent[base_name(parent) - parent] = '\0';
    settings.classic_path = parent;
}

/* 0 unless all of `text` is a number up to `most`. */
static unsigned number_in(const char *text, unsigned most)
{
    unsigned value = 0;
    for (; *text >= '0' && *text <= '9' && value <= most; text++)
        value = 10 * value + (unsigned)(*text - '0');
    return *text || value > most ? 0 : value;
}

static int signal_named(const char *name)
{
    static const struct {
        char name[8];
        int number;
    } names[] = {{"URG", SIGURG},   {"WINCH", SIGWINCH},    {"PROF", SIGPROF},
                 {"USR1", SIGUSR1}, {"USR2", SIGUSR2},      {"VTALRM", SIGVTALRM},
                 {"IO", SIGIO},     {"STKFLT", SIGSTKFLT},  {"PWR", SIGPWR},
                 {"ALRM", SIGALRM}, {"RTMAX", LAST_SIGNAL}, {"RTMIN", FIRST_REALTIME}};
    enum { SPAN = LAST_SIGNAL - FIRST_REALTIME };

    name += has_prefix(name, "SIG") ? 3 : 0;
    int number = (int)number_in(name, LAST_SIGNAL);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i].name) == 0 || number == names[i].number)
            return names[i].number;
    if (has_prefix(name, "RTMIN+") && number_in(name + 6, SPAN))
        return FIRST_REALTIME + (int)number_in(name + 6, SPAN);
    if (has_prefix(name, "RTMAX-") && number_in(name + 6, SPAN))
        return LAST_SIGNAL - (int)number_in(name + 6, SPAN);
    return number >= FIRST_REALTIME ? number : 0;
}

static uint64_t rank_plus_one(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};
    enum { LAST_RANK = 100000000 };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = nonempty_variable(names[i]);
        if (value && (number_in(value, LAST_RANK) || strcmp(value, "0") == 0))
            return number_in(value, LAST_RANK) + 1;
    }
    return 0;
}

static uint64_t job_hash(void)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
                                        "PMI_KVSNAME",    "PMI_JOBID",
                                        "SLURM_JOB_ID",   "SLURM_STEP_ID"};
    uint64_t hash = 0;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (nonempty_variable(names[i]))
            hash = hash_word(hash, hash_string(variable(names[i])));
    return hash;
}

/* Whether a variable that takes on or off is set to `state`. */
static bool is_turned(const char *state, const char *name, bool at_start_up)
{
    const char *value = nonempty_variable(name);
    char complaint[64];

    if (value && strcmp(value, "on") != 0 && strcmp(value, "off") != 0) {
        format_text(complaint, sizeof complaint, "ignoring %s, which takes on or off, not ", name);
        say(at_start_up, complaint, value);
    }
    return value && strcmp(value, state) == 0;
}

void settings_read(bool at_start_up)
{
    const char *signal = nonempty_variable("ARCTALLY_SIGNAL");
    const char *toggle = nonempty_variable("ARCTALLY_TOGGLE");
    const char *rate = nonempty_variable("ARCTALLY_RATE");

    if (is_turned("off", "ARCTALLY_MESSAGES", at_start_up))
        silence_messages();
    if (!settings.profile_path && !is_serving())
        read_paths();
    settings_refresh();
    settings.root_region = nonempty_variable("ARCTALLY_LABEL");
    settings.rank = rank_plus_one();
    settings.job = settings.rank ? job_hash() : 0;
    settings.writes_classic_files = !is_turned("off", "ARCTALLY_CLASSIC", at_start_up);
    settings.counts_library_work = !is_turned("off", "ARCTALLY_LIBRARY", at_start_up);
    settings.counts_heap = is_turned("on", "ARCTALLY_HEAP", at_start_up);
    settings.first_state =
        !settings_make_dormant() && is_turned("off", "ARCTALLY_START", at_start_up) ? SWITCH_OFF
                                                                                    : SWITCH_ON;

    settings.signal = signal ? signal_named(signal) : RESERVED_SIGNAL;
    if (signal && !settings.signal && strcmp(signal, "none") != 0) {
        say(at_start_up,
            "ignoring ARCTALLY_SIGNAL, which takes none or a signal that is free to use, such as "
            "WINCH or RTMIN+3, not ",
            signal);
        settings.signal = RESERVED_SIGNAL;
    }

    settings.toggle_signal = toggle ? signal_named(toggle) : 0;
    if (toggle && (!settings.toggle_signal || settings.toggle_signal == settings.signal)) {
        say(at_start_up,
            "ignoring ARCTALLY_TOGGLE, which takes a signal that is free to use and is not the "
            "sampling signal, such as USR2, not ",
            toggle);
        settings.toggle_signal = 0;
    }

    settings.starts_fast = rate && strcmp(rate, "auto") == 0;
    settings.has_default_rate = !rate || settings.starts_fast;
    unsigned hertz = settings.has_default_rate ? DEFAULT_RATE : number_in(rate, MAX_SAMPLE_RATE);
    if (!hertz)
        say(at_start_up,
            "ignoring ARCTALLY_RATE, which takes auto or 1 to 10000 samples a second, not ", rate);
    settings.sample_period_ns = NS_PER_SECOND / (hertz ? hertz : DEFAULT_RATE);
}

static void refresh(const char **setting, const char *name)
{
    const char *value = variable(name);
    if (value && (!*setting || strcmp(*setting, value) != 0))
        *setting = joined(value, "", "");
}

void settings_refresh(void)
{
    refresh(&settings.gmon_prefix, "GMON_OUT_PREFIX");
    refresh(&settings.mon_directory, "PROFDIR");
}

void settings_export(void)
{
    static const char *entry, *name, *path;
    static bool was_serving;

    if (!variable_to_export)
        return;
    /* A process can be woken any number of times, and this memory is never given back. */
    if (name != variable_to_export || strcmp(path, settings.profile_path) != 0 ||
        was_serving != is_serving()) {
        const char *value =
            is_serving() ? joined(settings.profile_path, QUIET_MARK, "") : settings.profile_path;
        entry = value ? joined(variable_to_export, "=", value) : NULL;
        name = variable_to_export;
        path = settings.profile_path;
        was_serving = is_serving();
    }
    if (entry && summons.is_guest)
        lend_variable(entry);
    else if (entry)
        export_variable(variable_to_export, entry);
}

void settings_withdraw(void)
{
    lend_variable(NULL);
    if (summons.is_guest || !variable_in(environ, "ARCTALLY_DIR"))
        return;
    variable_to_export = "ARCTALLY_DIR";
    export_variable("ARCTALLY_DIR", "ARCTALLY_DIR=");
}
