#include "warnings.h"

#include "cli.h"
#include "names.h"

#include <inttypes.h>

static const struct {
    const char *what;
    bool is_for_want_of_room;
} losses[LOSS_KINDS] = {
    [LOSS_INDIRECT_CALLS] = {"indirect calls whose arc is missing; an instrumented callee has them "
                             "from <outside>",
                             false},
    [LOSS_SAMPLES] = {"samples that are missing for lack of memory", false},
    [LOSS_MEMORY_COUNTERS] =
        {"threads whose call counts are missing, since they were kept in memory "
         "and the process did not exit",
         true},
    [LOSS_MEMORY_TABLES] = {"tables of indirect calls or samples that are missing, since they were "
                            "kept in memory",
                            true},
    [LOSS_SHARED_COUNTERS] = {"threads that had to share counters for lack of memory, and may have "
                              "lost counts",
                              false},
    [LOSS_ASLEEP] = {"dormant libraries that lack some calls of their constructors; set "
                     "ARCTALLY_DIR to count all",
                     false},
    [LOSS_MODULES] =
        {"modules whose calls are missing, since their file could not be read or their "
         "counters or names not stored",
         true},
    [LOSS_TIMERS] = {"threads whose time is unsampled, since they got no timer or the program had "
                     "taken over the signal (see ARCTALLY_SIGNAL)",
                     false},
    [LOSS_SIGNAL] = {"programs whose time is unsampled, since they handle the sampling signal (see "
                     "ARCTALLY_SIGNAL)",
                     false},
    [LOSS_CLASSIC_FILES] =
        {"gmon.out or mon.out files that could not be written at exit ('arctally "
         "export' writes them)",
         false},
};

/* A process that dies, or is read, between a call's count and its callee's entry is one short. */
static void warn_of_shortfall(struct profile *profile)
{
    const struct tally *tally = &profile->tally;
    const struct total_summary *summary = &tally->summary;
    uint64_t allowed = summary->threads - min_of(summary->threads, summary->exited_processes);

    if (tally->live_arenas == 0 && !summary->losses[LOSS_CUTS] &&
        profile->graph.shortfall > allowed)
        profile_warn(
            profile,
            format_string("%s was called %" PRIu64 " times more than it was entered; some "
                          "counts are lost, or a name is bound to another function",
                          function_name(tally, graph_function(&profile->graph,
                                                              profile->graph.most_overcalled)),
                          profile->graph.shortfall));
}

void warn_of_losses(struct profile *profile)
{
    const struct total_summary *summary = &profile->tally.summary;

    if (profile->tally.unrecorded_error)
        profile_warn(profile, format_string("at least one process is missing: it could not store "
                                            "its counts here (%s)",
                                            error_text(profile->tally.unrecorded_error)));
    for (size_t kind = 0; kind < LOSS_KINDS; kind++) {
        if (!summary->losses[kind] || kind == LOSS_CUTS)
            continue;
        const char *what = losses[kind].what ? losses[kind].what : "losses of an unknown kind";
        if (losses[kind].is_for_want_of_room && summary->store_error)
            what = format_string("%s (the profile could not grow: %s)", what,
                                 error_text((int)(summary->store_error & 0xffff)));
        profile_warn(profile, format_string("%s: %" PRIu64, what, summary->losses[kind]));
    }
    warn_of_shortfall(profile);
}
