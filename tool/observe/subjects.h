/* The processes and threads that are observed. */
#ifndef ARCTALLY_TOOL_OBSERVE_SUBJECTS_H
#define ARCTALLY_TOOL_OBSERVE_SUBJECTS_H

#include "lib/layout/arena.h"
#include "lib/profile/tally.h"
#include "process_choice.h"
#include "readers.h"
#include "tool/record/proc_files.h"
#include "tool/record/trace_modules.h"

/* In the environment of all that a recording starts, so that an orphan is known as one of them. */
#define OBSERVER_VARIABLE "ARCTALLY_OBSERVER"

struct process {
    pid_t pid, parent;
    pid_t reader; /* a live thread, through which its memory is read */
    size_t thread_count;
    uint64_t program_inode;
    struct code_map map;
    uint64_t round, map_time, map_period; /* when it was last brought up to date */
    uint32_t executable;                  /* a module of the record, or 0 */
    int arena_file;                       /* or -1 */
    struct arena_header arena;            /* all 0 if it has none */
    uint64_t stamp;                       /* changes when the lanes of idle threads may have */
    struct known_instance {
        uint64_t key;
        struct arena_instance record;
    } instances[16];
    bool is_off, has_new_thread;
    bool seeks_readers;    /* a thread of it has waited for those of a rwlock */
    struct member *member; /* the keeper's */
    void *tick_value;      /* the tracer's: what the runtime's timers send */
};

/* What a thread was doing, in the terms of the record. */
struct sighting {
    uint32_t origin;        /* the thread, in the region that it was in */
    uint32_t frame, holder; /* or NO_INDEX */
};

struct schedule {
    uint64_t running_ns, runnable_ns, turns;
};

enum thread_file { SCHEDULE_FILE, CALL_FILE, NAME_FILE, THREAD_FILES };

struct thread {
    struct process *process;
    pid_t tid;
    pid_t own_tid;           /* in its own PID namespace */
    int files[THREAD_FILES]; /* or -1 */
    bool is_older;           /* than the recording */
    bool has_ended, is_blocked;
    bool is_looked_at_again;  /* in this round, because its cause was due */
    struct schedule schedule; /* at the last look */
    /* While it is blocked. `lock_owner` is a lock_watch's owner_word, or 0. */
    uint32_t wait_frame;
    enum reading reading; /* known only if its process seeks readers */
    uint64_t lock_owner;
    uint64_t cause_due_ns; /* when to look again though it has not moved, or 0 */

    uint32_t life; /* in the record, or NO_INDEX */
    arena_ref lane, region;
    uint64_t arena_id, stamp, naming_due_ns, naming_period_ns, accounted_ns;
    uint64_t lane_name_hash;
    uint32_t region_path; /* in the record */
    bool is_off, was_blocked;
    bool has_timer; /* the runtime samples it */
    struct schedule accounted;
    int64_t pending_ns; /* blocked time that has no stack yet */
    struct sighting last_wait;
    struct call_tracker *calls; /* or NULL; it is freed with the thread */

    /* The keeper's. */
    struct event_ring *ring; /* while it samples the thread */
    bool is_refused;         /* by the system, for that */
    bool is_counted;         /* among the profile's threads */

    struct traced_thread *traced; /* the tracer's; it is freed with the thread */
};

struct listed {
    uint64_t tid;
    struct thread *thread;
};

struct subjects {
    struct table threads;   /* struct listed, sorted */
    struct table strangers; /* uint64_t: the processes that are not ours, sorted */
    struct zone zone;
    struct process_choice selection;
    int load_file;
    pid_t last_pid;
    bool has_news; /* the last round met new IDs */
    bool has_begun;
    uint64_t listed_ns, cgroup_listed_ns;
};

void subjects_begin(struct subjects *subjects, struct process_choice selection);
/* Takes in a process that the selection has not found. */
void subjects_add(struct subjects *subjects, pid_t pid);
/* Returns whether that process has any that were not known. */
bool subjects_add_threads(struct subjects *subjects, pid_t pid);
/* Drops the threads that have ended, and adds the new ones. */
void subjects_update(struct subjects *subjects, uint64_t now);

/* For a caller that is told of each thread, and has no need of a selection. */
struct thread *thread_numbered(const struct subjects *subjects, pid_t tid);
struct thread *subjects_take(struct subjects *subjects, pid_t tid);
void subjects_drop_ended(struct subjects *subjects);

/* By the ID that the process itself uses. NULL if it is not observed. */
struct thread *find_sibling(const struct subjects *subjects, const struct process *process,
                            pid_t own_tid);

/* Returns false, with errno set, if the file can't be read. */
bool read_thread_file(struct thread *thread, enum thread_file file, char *text, size_t size);

#endif
