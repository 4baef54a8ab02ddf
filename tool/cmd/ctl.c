#include "commands.h"
#include "lib/profile/classic.h"
#include "lib/store/load.h"
#include "lib/store/locks.h"
#include "lib/store/run_state.h"
#include "lib/store/switches.h"
#include "shared/attaching.h"
#include "shared/opening.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/live/ctl_status.h"
#include "tool/live/live.h"
#include "tool/symbols/binary.h"
#include "tool/util/interrupt.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/words.h"
#include "tool/wake/ending.h"
#include "tool/wake/keeper.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum action { STATUS, ON, OFF, RESET, DUMP, WAKE, SLEEP };

static const char *const actions[] = {"status", "on",   "off",   "reset",
                                      "dump",   "wake", "sleep", NULL};

struct options {
    enum action action;
    const char *input, *output;
    uint32_t pid;
};

/* What the running programs' arenas say, before anything is changed. */
struct census {
    uint32_t pid;
    uint64_t arena; /* of that process */
    uint32_t process;
    bool is_stopped;
    bool has_live, has_classic_beside;
};

static void set_process(const struct setting *setting)
{
    *(uint32_t *)setting->member = (uint32_t)parse_process_id(setting->state, setting->value);
}

static void set_action(const struct setting *setting)
{
    if (setting->state->arg_num > 0)
        argp_error(setting->state, "it takes one action; name a profile with -i");
    *(enum action *)setting->member = parse_choice(setting->state, "ctl", setting->value, actions);
}

static void check_options(void *data, const struct argp_state *state)
{
    const struct options *options = data;

    if (options->output &&
        ((options->action != DUMP && options->action != WAKE) || !options->output[0]))
        argp_error(state, "-o takes a directory, and is only for dump and wake");
    if (options->action >= WAKE && !options->pid)
        argp_error(state, "%s needs --pid", actions[options->action]);
}

static const struct option_rule rules[] = {
    {"input", 'i', "DIR",
     "The running program's profile (default: $ARCTALLY_DIR, or " DEFAULT_PROFILE ")",
     SETS_BY(set_folder, input)},
    {"pid", 'p', "PID", "Act on this process alone", SETS_BY(set_process, pid)},
    {"output", 'o', "DIR",
     "For dump: write into DIR, and not where exit would. For wake: add to the profile in "
     "DIR",
     SETS_BY(set_folder, output)},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS_BY(set_action, action)},
    .missing_operand = "name an action: status, on, off, reset, dump, wake or sleep",
    .finish = check_options,
    .usage = "status|on|off|reset|dump|wake|sleep",
    .doc = "Control a running program's profile. The action has taken effect when the command "
           "returns, even if the program is idle or stopped.\v"
           "  status   show the processes, their state, and the table's and pool's use\n"
           "  on, off  resume or pause; the counts so far stay\n"
           "  reset    set counts and times to zero\n"
           "  dump     write gmon.out and mon.out now\n"
           "  wake     start the profile of the dormant process PID\n"
           "  sleep    end it, and restore the process's code\n\n"
           "Examples:\n"
           "  arctally ctl wake --pid 4321 -o server.data\n"
           "  arctally ctl reset && sleep 10 && arctally ctl off && arctally report",
};

static void take_census(const char *file, void *data)
{
    struct census *census = data;
    struct zone zone = {0};
    struct table lanes = running_lanes(&zone);

    (void)file;
    census->has_live = true;
    census->has_classic_beside |= (arena->flags & ARENA_CLASSIC_BESIDE) != 0;
    EACH (struct arena_lane *const, lane, &lanes)
        if ((*lane)->pid == census->pid) {
            census->arena = arena->id;
            census->process = (*lane)->process;
            census->is_stopped = (*lane)->control.state == SWITCH_STOPPED;
        }
    zone_release(&zone);
}

static bool has_pid(const struct arena_lane *lane, uint32_t pid)
{
    return lane->pid == pid;
}

static void pass_order(const char *file, void *order)
{
    if (switches_obey(*(const struct order *)order) != 0)
        die("%s: cannot switch its programs: the file can't grow (%s)", file,
            error_text(arena->store_error ? (int)(arena->store_error & 0xffff) : ENOSPC));
}

/* At exit, so that a reset that fails keeps no reader waiting for its end. */
static void end_reset(int status, void *directory)
{
    (void)status;
    profile_end_reset((int)(intptr_t)directory);
}

static void give_order(const struct options *options, int directory)
{
    struct order order = {
        .state = options->action == ON    ? SWITCH_ON
                 : options->action == OFF ? SWITCH_OFF
                                          : SWITCH_UNSET,
        .resets = options->action == RESET,
        .is_patient = true,
        .selects = options->pid ? has_pid : NULL,
        .argument = options->pid,
    };
    sigset_t interruptions = signal_set(SIGNALS(SIGINT, SIGTERM, SIGHUP), SIGNALS(0));

    /* Half an order is valid in the file, but of no use to anyone. */
    sigprocmask(SIG_BLOCK, &interruptions, NULL);
    /* A process that starts meanwhile either reads this state, or is among the live arenas. */
    int error = order.state && !options->pid ? run_set_state(directory, order.state) : 0;
    if (order.resets) {
        on_exit(end_reset, (void *)(intptr_t)directory);
        profile_begin_reset(directory);
    }
    struct failure damage;
    if (!error && !visit_live_arenas(options->input, directory, true, pass_order, &order, &damage))
        die_of(&damage);
    if (order.resets && !options->pid)
        error = profile_drop_dead(directory);
    if (error)
        die("%s: cannot change: %s", options->input, error_text(error));
}

static const char *classic_folder(const char *path, const struct census *census)
{
    bool is_beside = census->has_live
                         ? census->has_classic_beside
                         : strcmp(base_name(path), DEFAULT_PROFILE) == 0 && !getenv("ARCTALLY_DIR");
    if (!is_beside)
        return path;
    if (strcmp(base_name(path), DEFAULT_PROFILE) != 0)
        return format_string("%s/..", path);
    return base_name(path) == path ? "."
                                   : format_string("%.*s", (int)(base_name(path) - path), path);
}

static struct profile_lock dump_lock;

static void unlock_after_dump(void)
{
    profile_unlock(dump_lock);
}

/* Until the command exits, nothing is folded, and a program that ends waits to write its own files,
   which are newer. What is no profile gets no lock file. */
static void lock_for_dump(const char *path)
{
    struct stat header;
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);

    if (directory >= 0 && status_at(directory, HEADER_FILE, &header) == 0) {
        dump_lock = profile_lock(directory, LOCK_PATIENCE_MS);
        atexit(unlock_after_dump);
    }
}

static struct call_graph *graph_of_process(const struct profile *whole, const struct census *census)
{
    struct call_graph *graph = allocate(1, sizeof *graph);
    struct tally *tally = allocate(1, sizeof *tally);
    struct failure failure;

    tally_init(tally);
    tally->directory = whole->tally.directory;
    tally->only_arena = census->arena;
    tally->only_process = census->process;
    if (!profile_load(tally, &failure))
        die("%s/%s", whole->path, failure.message);
    if (!call_graph_build(graph, tally))
        checked(NULL);
    return graph;
}

static void dump(struct profile *profile, const char *output, const struct census *census)
{
    struct call_graph *graph = census->pid ? graph_of_process(profile, census) : &profile->graph;
    struct classic_plan plan = {.folder = output ? output : classic_folder(profile->path, census)};
    bool has_main = classic_main_module(graph->tally) != 0;
    struct failure failure;

    if (output)
        graph->tally->directory = open_at(AT_FDCWD, output, O_RDONLY | O_DIRECTORY);
    if (classic_write_run(graph, &plan, &failure) != 0)
        die("%s", failure.message);
    if (graph->tally->directory < 0)
        die("%s: cannot write: %s", output, error_text(graph->tally->directory));
    if (has_main)
        print_message("wrote gmon.out and mon.out in %s", plan.folder);
    else
        print_message("wrote each module's NAME.gmon.out and NAME.mon.out in %s",
                      output ? output : profile->path);
}

/* A process that ends while it is awake leaves its classic files, as any other does. Files that
   only the process could reach are read while they are still open. */
static void complete_waking(const struct keeper_plan *plan, bool were_awake)
{
    if (were_awake || binary_has_offers())
        complete_profile(plan->path, were_awake && wants_classic_files() ? plan->path : NULL);
}

static int wake_or_sleep(const struct options *options)
{
    pid_t pid = (pid_t)options->pid;
    struct keeper_plan plan = {{&pid, 1, .command = getpid()},
                               options->output ? options->output : options->input,
                               RUN_JOIN,
                               .outlives_command = true,
                               .is_silent_once_ready = true,
                               .complete = complete_waking};
    struct keeper keeper;
    struct failure failure;

    if (!(options->action == WAKE ? keeper_start(&keeper, &plan, &failure)
                                  : put_to_sleep(pid, &failure)))
        die_of(&failure);
    return 0;
}

static int run(int argc, char **argv)
{
    struct options options = {.input = without_trailing_slashes(default_profile())};
    parse_command(&syntax, &options, argc, argv);

    if (options.action >= WAKE)
        return wake_or_sleep(&options);
    if (options.action == DUMP)
        lock_for_dump(options.input);
    /* A damaged profile is refused before anything in it changes. */
    struct profile *profile = open_or_die(
        options.input, NULL,
        (struct profile_request){.needs = NEEDS_DIRECTORY, .allows_empty = options.action != DUMP});
    struct failure failure;
    int directory = profile->tally.directory;
    struct census census = {.pid = options.pid};
    bool changes = options.action != STATUS && options.action != DUMP;
    if (!visit_live_arenas(options.input, directory, changes, take_census, &census, &failure))
        die_of(&failure);
    if (options.pid && !census.arena)
        die("%s: no running process %u writes to this profile; 'arctally ctl status' lists them",
            options.input, options.pid);
    if (changes && !census.has_live && !run_is_live(directory))
        die("%s: no program is running with this profile", options.input);
    if (options.action == ON && census.is_stopped)
        die("%s: process %u is asleep or has called arctally_stop, which 'on' does not undo",
            options.input, options.pid);

    if (options.action == STATUS) {
        struct destination destination = destination_open(NULL);
        if (!print_status(&destination, profile, options.pid, &failure))
            die_of(&failure);
        destination_close(&destination);
        print_warnings(profile);
    }
    if (options.action == DUMP)
        dump(profile, options.output, &census);
    if (changes)
        give_order(&options, directory);
    return 0;
}

const struct command ctl_command = {"ctl", "Switch, reset or dump a running program's profile",
                                    run};
