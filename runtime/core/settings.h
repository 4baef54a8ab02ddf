/* What the environment variables ask for. */
#ifndef ARCTALLY_RUNTIME_SETTINGS_H
#define ARCTALLY_RUNTIME_SETTINGS_H

#include "lib/layout/arena.h"
#include "lib/store/run_start.h"

struct settings {
    const char *profile_path; /* absolute; NULL if the working directory is unknown */
    enum run_policy policy;
    const char *classic_path; /* the directory for gmon.out and mon.out */
    bool writes_classic_files;
    const char *gmon_prefix, *mon_directory; /* NULL if unset */
    int signal;                              /* 0 for counts alone */
    int toggle_signal;                       /* or 0 */
    enum switch_state first_state;
    const char *root_region; /* ARCTALLY_LABEL or NULL; valid only at start-up */
    uint64_t rank;           /* + 1, or 0 */
    uint64_t job;            /* a hash of the name that the launcher gave it, or 0 */
    uint64_t sample_period_ns;
    bool has_default_rate;
    bool counts_heap, counts_library_work;
    bool starts_fast; /* a young process is sampled more often */
};

extern struct settings settings;

/* Says what is wrong with a value, and takes the default instead. */
void settings_read(bool at_start_up);

/* Whether the environment asks a dormant program to profile. */
bool settings_wake_dormant(void);
/* Whether it asks every program to be dormant. */
bool settings_make_dormant(void);

/* As if ARCTALLY_DIR were this absolute path, which has to last. NULL is for a profile that
   the process does not see. */
void settings_choose_directory(const char *path);

/* Reads GMON_OUT_PREFIX and PROFDIR again, since a program may set them as it runs. One that has
 * gone keeps its value: programs clear their environment for other reasons. */
void settings_refresh(void);

/* Lets the program's children find the profile, wherever they start. */
void settings_export(void);
/* Leaves the programs that this one starts from now on dormant. */
void settings_withdraw(void);

#endif
