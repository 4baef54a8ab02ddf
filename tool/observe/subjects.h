/* The processes and threads that are observed. */
#ifndef ARCTALLY_TOOL_OBSERVE_SUBJECTS_H
#define ARCTALLY_TOOL_OBSERVE_SUBJECTS_H

#include "lib/layout/arena.h"
#include "lib/profile/tally.h"
#include "tool/record/trace_modules.h"

/* In the environment of all that a recording starts, so that an orphan is known as one of them. */
#define OBSERVER_VARIABLE "ARCTALLY_OBSERVER"

struct process {
    pid_t pid;
    pid_t reader; /* a live thread, through which its memory is read */
    size_t thread_count;
    uint64_t program_inode;
    struct code_map map;
    uint64_t round, map_time, map_period; /* when it was last brought up to date */
    uint32_t executable;                  /* a module of the record, or 0 */
    int arena_file;                       /* or -1 */
    struct arena_header arena;            /* all 0 if it has none */
    uint64_t stamp;                       /* changes when the lanes of idle threads may have */
    bool is_off, has_new_thread;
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
    bool has_ended, is_blocked;
    struct schedule schedule; /* at the last look */
    /* While it is blocked. `lock_owner` is a lock_watch's owner_word, or 0. */
    uint32_t wait_frame;
    uint64_t lock_owner;
    uint64_t cause_due_ns; /* when to look again though it has not moved, or 0 */

    uint32_t life; /* in the record, or NO_INDEX */
    arena_ref lane, region;
    uint64_t arena_id, stamp, naming_due_ns, naming_period_ns, accounted_ns;
    uint32_t region_path; /* in the record */
    bool is_off, was_blocked;
    struct schedule accounted;
    int64_t pending_ns; /* blocked time that has no stack yet */
    struct sighting last_wait;
};

struct listed {
    uint64_t tid;
    struct thread *thread;
};

struct subjects {
    struct table threads;   /* struct listed, sorted */
    struct table strangers; /* uint64_t: the processes that are not ours, sorted */
    struct zone zone;
    const char *mark; /* OBSERVER_VARIABLE=VALUE */
    int load_file;
    pid_t last_pid;
    bool has_news; /* the last round met new IDs */
    uint64_t listed_ns;
};

/* Starts with one process, and takes all that exist beside it for strangers. */
void subjects_begin(struct subjects *subjects, pid_t command, const char *mark);
/* Drops the threads that have ended, and adds the new ones. */
void subjects_update(struct subjects *subjects, uint64_t now);

/* By the ID that the process itself uses. NULL if it is not observed. */
struct thread *find_sibling(const struct subjects *subjects, const struct process *process,
                            pid_t own_tid);

/* Returns false, with errno set, if the file can't be read. */
bool read_thread_file(struct thread *thread, enum thread_file file, char *text, size_t size);
bool is_alive(pid_t tid);
/* The numbers that name entries of a folder in /proc: a sorted LIST of uint64_t. */
struct table list_numbers(const char *path, struct zone *zone);

#endif
