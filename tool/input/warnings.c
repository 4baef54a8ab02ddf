#include "warnings.h"

#include "tool/symbols/names.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>
#include <string.h>

enum loss_trait { WANTS_ROOM = 1 << 0, SPOILS_COUNTS = 1 << 1, SPOILS_SYSCALLS = 1 << 2 };

/* A kind with no words is no loss, or only worth a note. */
static const struct {
    const char *what;
    unsigned traits;
} losses[LOSS_KINDS] = {
    [LOSS_INDIRECT_CALLS] = {"indirect calls whose arc is missing; an instrumented callee has them "
                             "from <outside>",
                             SPOILS_COUNTS},
    [LOSS_SAMPLES] = {"samples that are missing for lack of memory", 0},
    [LOSS_MEMORY_COUNTERS] =
        {"threads whose call counts are missing, since they were kept in memory "
         "and the process did not exit",
         WANTS_ROOM | SPOILS_COUNTS},
    [LOSS_MEMORY_TABLES] = {"tables of indirect calls or samples that are missing, since they were "
                            "kept in memory",
                            WANTS_ROOM | SPOILS_COUNTS},
    [LOSS_SHARED_COUNTERS] = {"threads that had to share counters for lack of memory, and may have "
                              "lost counts",
                              SPOILS_COUNTS},
    [LOSS_ASLEEP] = {"dormant libraries that lack some calls of their constructors; set "
                     "ARCTALLY_DIR to count all",
                     SPOILS_COUNTS},
    [LOSS_MODULES] =
        {"modules whose calls are missing, since their file could not be read or their "
         "counters or names not stored",
         WANTS_ROOM | SPOILS_COUNTS},
    [LOSS_TIMERS] =
        {"threads whose time is unsampled, since they got no timer or no memory, or the "
         "program had taken over the signal (see ARCTALLY_SIGNAL)",
         0},
    [LOSS_SIGNAL] = {"programs whose time is unsampled, since they handle the sampling signal (see "
                     "ARCTALLY_SIGNAL)",
                     0},
    [LOSS_CLASSIC_FILES] =
        {"gmon.out or mon.out files that could not be written at exit ('arctally "
         "export' writes them)",
         0},
    [LOSS_SMALL_STACKS] =
        {"threads whose time is unsampled, since their alternate signal stack has "
         "no room for a signal",
         0},
    [LOSS_GUESSED] =
        {"calls whose callee is a guess among libraries that define the same name; run "
         "with LD_BIND_NOW=1 to be sure",
         0},
    [LOSS_CLONES] =
        {"children of a raw clone, which share their parent's counters, and so may have "
         "lost counts",
         SPOILS_COUNTS},
    [LOSS_SANDBOX] = {"threads whose time is unsampled under the program's seccomp filter, which "
                      "forbids the system calls for that; their counts are exact",
                      0},
    [LOSS_UNWOKEN] = {"processes that have time but no calls, since they stayed in one loop or in "
                      "plain code, or could not be woken",
                      SPOILS_COUNTS},
    [LOSS_LATE] =
        {"processes that lack their first calls, since the command was too slow to wake them",
         SPOILS_COUNTS},
    [LOSS_NO_EVENT] =
        {"threads whose time is unsampled, since they made no call and the system forbids sampling "
         "from outside; record as root, or set kernel.perf_event_paranoid to 2",
         0},
    [LOSS_UNTRACED] =
        {"recordings that lack their system calls, since tracing is forbidden here by seccomp, "
         "Yama's ptrace_scope or another tracer, or Linux is older than 5.3",
         SPOILS_SYSCALLS},
    [LOSS_TRACER] = {"recordings whose latest system calls are missing, since their tracer is "
                     "still running or was ended before the program",
                     SPOILS_SYSCALLS},
    [LOSS_SHORTENED] = {"stacks of waits or system calls that have <cut-off> in place of their "
                        "middle, since there were too many different ones",
                        0},
    [LOSS_RELEASED] = {"processes whose system calls were not traced further, since they ran a "
                       "set-id program or asked for a tracer of their own",
                       SPOILS_SYSCALLS},
    [LOSS_ALLOCATOR] =
        {"programs with an allocator that could not be seen, whose allocations are missing "
         "('man 7 arctally' says which can)",
         0},
    [LOSS_METERED] = {"calls whose library work or allocation is missing, for lack of memory",
                      WANTS_ROOM | SPOILS_COUNTS},
};

#define MISSING_PROCESS "at least one process is missing"
#define SHORTFALL "more than it was entered"
#define CUT_SHORT "processes that were cut short"
#define STAYED_DORMANT "stayed dormant, and has time but lacks its calls"
#define DOUBTFUL "programs that may be running still, on another host or in another container"

/* A process that dies, or is read, between a call's count and its callee's entry is one short. */
static void warn_of_shortfall(struct profile *profile)
{
    struct tally *tally = &profile->tally;
    const struct total_summary *summary = &tally->summary;
    uint64_t allowed = excess_over(summary->threads, summary->exited_processes);

    if (tally->live_arenas == 0 && !summary->losses[LOSS_SWITCHES] &&
        profile->graph.shortfall > allowed)
        profile_warn(
            profile,
            "%s was called %" PRIu64 " times " SHORTFALL "; some "
            "counts are lost, or a name is bound to another function",
            function_name(tally, graph_function(&profile->graph, profile->graph.most_overcalled)),
            profile->graph.shortfall);
}

static void warn_of_ends(struct profile *profile)
{
    const struct total_summary *summary = &profile->tally.summary;
    uint64_t unfinished = excess_over(summary->processes, summary->exited_processes);
    uint64_t left = summary->losses[LOSS_LEFT];

    if (unfinished > left)
        profile_warn(profile,
                     CUT_SHORT " by a kill or a crash, and are counted up to that moment: %" PRIu64,
                     unfinished - left);
    if (profile->tally.doubtful_arenas)
        profile_warn(profile,
                     DOUBTFUL "; new runs add to this profile until they end "
                              "or it is removed: %" PRIu64,
                     profile->tally.doubtful_arenas);
}

static void warn_of_dormant_code(struct profile *profile)
{
    EACH (const struct tally_module, module, &profile->tally.modules)
        if (module->flags & MODULE_UNWOKEN)
            profile_warn(profile,
                         "%s " STAYED_DORMANT ": its code could not be changed, as under "
                         "MemoryDenyWriteExecute",
                         base_name(module->path));
        else if (module->flags & MODULE_PARTLY_WOKEN)
            profile_warn(profile,
                         "part of %s " STAYED_DORMANT
                         ": a debugger or a probe has changed it, or it "
                         "is out of a branch's reach",
                         base_name(module->path));
}

static void warn_of_rate(struct profile *profile)
{
    const struct tally *tally = &profile->tally;
    uint64_t nanoseconds = 0, samples = 0;

    if (!tally->summary.losses[LOSS_RATE])
        return;
    EACH (const struct total_frame, frame, &tally->frames)
        if (frame->use == FRAME_OF_CPU && frame->samples) {
            nanoseconds += frame->nanoseconds;
            samples += frame->samples;
        }
    profile_warn(profile,
                 "the true rate was %.0f samples a second, not the %" PRIu64
                 " asked for, since some threads could use no perf event; set "
                 "kernel.perf_event_paranoid to 2 and run under no seccomp filter ('man 7 "
                 "arctally' has the other conditions), or use 'arctally record --repeat N'",
                 nanoseconds ? (double)samples * NS_PER_SECOND / (double)nanoseconds : 0.0,
                 NS_PER_SECOND / max_of(tally->summary.sample_period_ns, 1));
}

void warn_of_losses(struct profile *profile)
{
    const struct total_summary *summary = &profile->tally.summary;

    if (profile->tally.unrecorded_error)
        profile_warn(profile,
                     MISSING_PROCESS ": it could not store "
                                     "its counts here (%s)",
                     error_text(profile->tally.unrecorded_error));
    for (size_t kind = 0; kind < LOSS_KINDS; kind++) {
        const char *what = losses[kind].what;
        if (!summary->losses[kind] || !what || (kind == LOSS_TRACER && profile->tally.live_arenas))
            continue;
        if ((losses[kind].traits & WANTS_ROOM) && summary->store_error)
            what = format_in(profile_zone(profile), "%s (the profile could not grow: %s)", what,
                             error_text((int)(summary->store_error & 0xffff)));
        profile_warn(profile, "%s: %" PRIu64, what, summary->losses[kind]);
    }
    if (summary->losses[LOSS_WITH_HEAP] && summary->losses[LOSS_WITH_HEAP] < summary->processes)
        profile_warn(profile, "processes whose allocations were not counted: %" PRIu64,
                     summary->processes - summary->losses[LOSS_WITH_HEAP]);
    warn_of_rate(profile);
    warn_of_dormant_code(profile);
    warn_of_shortfall(profile);
    warn_of_ends(profile);
    EACH (const struct total_cause, cause, &profile->tally.causes)
        if (cause->kind == WAIT_HIDDEN)
            profile_warn(profile, "some waits have no kind or stack: %s",
                         tally_cause(&profile->tally, cause->id).object);
}

/* By the words, since they are all that a snapshot log keeps. */
static bool spoils_counts(const char *warning, unsigned traits)
{
    for (size_t kind = 0; kind < LOSS_KINDS; kind++)
        if ((losses[kind].traits & traits) && strstr(warning, losses[kind].what))
            return true;
    return strstr(warning, MISSING_PROCESS) || strstr(warning, SHORTFALL) ||
           strstr(warning, STAYED_DORMANT) || strstr(warning, CUT_SHORT) ||
           strstr(warning, DOUBTFUL);
}

const char *why_incomplete(const struct profile *profile, bool wants_syscalls)
{
    EACH (const char *const, warning, &profile->warnings)
        if (spoils_counts(*warning, SPOILS_COUNTS | (wants_syscalls ? SPOILS_SYSCALLS : 0)))
            return *warning;
    return NULL;
}
