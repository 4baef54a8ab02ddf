#include "arguments.h"

#include "lib/layout/abi.h"

#include <dlfcn.h>

namespace
{

// Returns what is wrong, or "".
std::string read_argument(const std::string &plugin, const plugin_argument &argument,
                          Arguments &arguments)
{
    std::string key = argument.key;
    std::string value = argument.value ? argument.value : "";
    std::string option =
        "'-fplugin-arg-" + plugin + "-" + key + (argument.value ? "=" : "") + value + "'";

    const std::map<std::string, bool *> switches = {{"dormant", &arguments.is_dormant},
                                                    {"hosted", &arguments.is_hosted},
                                                    {"executable", &arguments.is_for_executable}};
    if (switches.count(key)) {
        *switches.at(key) = true;
        return argument.value ? option + " takes no value" : "";
    }
    if (key == "runtime") {
        arguments.runtime_path = value;
        return value.empty() ? option + " needs a file, as in '=/usr/lib/" ARCTALLY_RUNTIME_NAME "'"
                             : "";
    }
    if (key == "mode") {
        arguments.mode = value == "source"   ? Mode::SOURCE
                         : value == "blocks" ? Mode::BLOCKS
                                             : Mode::OPTIMIZED;
        return arguments.mode != Mode::OPTIMIZED || value == "optimized"
                   ? ""
                   : option + ": the modes are 'optimized', 'source' and 'blocks'";
    }
    if (key == "filter")
        return value.empty() ? option + " needs a file, as in '=arctally.filter'"
                             : arguments.rules.add_file(value);
    if (Rules::is_rule_name(key)) {
        std::string problem = arguments.rules.add(key, value);
        return problem.empty() ? "" : option + ": " + problem;
    }
    return "unknown option " + option +
           "; arctally takes only 'runtime=FILE', 'dormant', 'hosted', 'executable', 'mode=MODE', "
           "'filter=FILE', "
           "and "
           "'include-' or 'exclude-' with 'function=PATTERN', 'file=PATTERN', 'system-headers' or "
           "'smaller-than=N'";
}

} // namespace

std::string beside_plugin(const char *name)
{
    static const char anchor = 0;
    Dl_info self;
    std::string path = dladdr(&anchor, &self) ? self.dli_fname : "";
    return path.substr(0, path.rfind('/') + 1) + name;
}

bool read_arguments(const plugin_name_args &plugin, Arguments &arguments)
{
    arguments.runtime_path = beside_plugin(ARCTALLY_RUNTIME_NAME);
    for (int i = 0; i < plugin.argc; i++) {
        std::string problem = read_argument(plugin.base_name, plugin.argv[i], arguments);
        if (!problem.empty()) {
            error("%s", problem.c_str());
            return false;
        }
    }
    return true;
}
