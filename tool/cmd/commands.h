/* The commands that main can run. */
#ifndef ARCTALLY_TOOL_CMD_COMMANDS_H
#define ARCTALLY_TOOL_CMD_COMMANDS_H

struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv); /* argv[0] is "arctally NAME" */
};

extern const struct command build_command, snap_command;
extern const struct command flags_command, record_command, report_command, graph_command,
    annotate_command, diff_command, merge_command, export_command, prof_command, info_command;
extern const struct command ctl_command, top_command, rebuild_command, growth_command;

#endif
