// The -fplugin-arg-arctally-* options.
#ifndef ARCTALLY_PLUGIN_ARGUMENTS_H
#define ARCTALLY_PLUGIN_ARGUMENTS_H

#include "gcc.h"
#include "plugin/select/rules.h"

enum class Mode { OPTIMIZED, SOURCE, BLOCKS };

struct Arguments {
    std::string runtime_path;
    bool is_dormant = false;
    bool is_for_executable = false;
    bool is_hosted = false;
    Mode mode = Mode::OPTIMIZED;
    Rules rules;
};

// A path from the folder of the plugin for this processor.
std::string beside_plugin(const char *name);

// Reports the first bad one as an error, and returns false.
bool read_arguments(const plugin_name_args &plugin, Arguments &arguments);

#endif
