/* The program is about to fork, or to leave without running exit handlers. */
#ifndef ARCTALLY_RUNTIME_NOTICES_PROCESSES_H
#define ARCTALLY_RUNTIME_NOTICES_PROCESSES_H

#include "notice.h"

extern const struct notice fork_notice, vfork_notice, clone_notice, raw_clone_notice, clone3_notice;
extern const struct notice exit_notice, thread_exit_notice, daemon_notice, whole_fork_notice,
    shell_notice;
extern const struct notice exec_notice, execve_notice, execveat_notice, spawn_notice;
extern const struct notice exec_list_notice, exec_list_and_environment_notice;

#endif
