/* One process of a recording, as its keeper sees it. */
#ifndef ARCTALLY_TOOL_WAKE_MEMBER_H
#define ARCTALLY_TOOL_WAKE_MEMBER_H

#include "doors.h"
#include "guest.h"
#include "lib/base/output.h"
#include "tool/observe/subjects.h"

struct recording {
    int directory;
    const char *path; /* absolute, if processes may write there themselves; else NULL */
    unsigned rate;    /* or 0 for the process's own */
    bool counts_heap;
    struct total_summary *summary; /* of what has no arena */
    bool has_news;                 /* in that */
    struct table arenas;           /* uint64_t: the IDs of those that its members have had */
};

enum member_phase {
    MEMBER_WAITING, /* for dormant code to be loaded, or for some other obstacle to go */
    MEMBER_ARMED,
    MEMBER_AWAKE,
    MEMBER_REFUSED, /* it can only be sampled from outside */
    MEMBER_DISMISSED,
};

struct member {
    struct recording *recording;
    struct process *process;
    struct remote remote;
    enum member_phase phase;
    struct failure obstacle; /* while it is waiting, and once it is refused */
    bool is_initial, was_reported;
    bool wants_sleep, is_born_asleep;
    bool was_asked_to_sleep; /* by a `ctl sleep` that waits for the answer */
    bool keeps_vigil;        /* from its arming until it is awake */
    bool has_threads, has_doubtful_threads;
    uint64_t first_seen_ns, survey_due_ns, survey_period_ns;

    struct zone zone;
    struct survey survey;
    uint64_t summons; /* its address, or 0 */
    struct thread_status status;

    /* While it is armed. */
    uint64_t armed_ns, admitted_ns;
    uint64_t stalled_ns, waiting_cpu_ns; /* CPU time: of vain waiting, and at the last look */
    bool is_open, has_request, was_late;
    struct filter_set *filters;           /* those in the request, if there are any */
    char given_file[TEMPORARY_NAME_SIZE]; /* empty if it has been given none */
    int giving_error;

    unsigned counted_threads; /* in the summary, with the process itself; or 0 */
    bool is_counted_unwoken;
    uint64_t cpu_ns, sampled_round; /* at the last look */
    bool has_run;                   /* before that */
};

static inline bool is_counting(const struct member *member)
{
    return member->phase == MEMBER_ARMED || member->phase == MEMBER_AWAKE;
}

/* All that was armed has been unloaded. */
static inline bool awaits_reload(const struct member *member)
{
    return member->keeps_vigil && member->phase == MEMBER_WAITING;
}

/* The address of the runtime's own door, if the member has a summons. */
static inline uint64_t runtime_door(const struct member *member)
{
    return member->summons + offsetof(struct summons, door);
}

/* As read_summons. */
static inline const struct summons *summons_of(const struct member *member)
{
    return read_summons(&member->remote, member->summons);
}

struct member *member_new(struct recording *recording, struct process *process, uint64_t now);
void member_free(struct member *member);

/* Looks at the process anew. Returns whether it has dormant code that can be reached, or
   is awake. */
bool member_survey(struct member *member);
/* Its modules and its arena alone. */
void survey_again(struct member *member);
bool is_awake(const struct member *member);
/* member_survey, and whether it is dormant and nobody else is waking it. */
bool member_can_be_woken(struct member *member);
/* The address of a door or the board that another keeper has leased, or 0. */
uint64_t door_of_other_keeper(const struct member *member);
/* hold_doors, unless another keeper has them. */
bool member_hold_doors(struct member *member);
/* Whether one of its modules' doors has a lease, even one that has run out, of `keeper` or for 0 of
   any. A fork has its parent's. */
bool has_lease(const struct member *member, uint32_t keeper);
/* Whether its arena is in the recording's profile. */
bool is_in_recording(const struct member *member);
bool shares_parents_memory(const struct member *member);
bool store_descriptions(struct member *member);
/* Has the report say that its first calls may be missing. */
void note_lateness(struct member *member);
/* 0 once it has ended. */
uint64_t cpu_time_of(const struct member *member);

#endif
