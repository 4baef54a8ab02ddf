#include "build_options.h"

#include "assembly.h"
#include "lib/layout/abi.h"
#include "records.h"

namespace
{

// None of these holds a path, so builds stay reproducible.
bool shapes_code(const cl_decoded_option &option)
{
    static const std::set<size_t> others = {OPT_fPIC, OPT_fpic, OPT_fsanitize_,
                                            OPT_fcf_protection_};

    if (option.opt_index >= N_OPTS || strchr(option.orig_option_with_args_text, '/') ||
        (cl_options[option.opt_index].flags & CL_WARNING))
        return false;
    return (cl_options[option.opt_index].flags & (CL_OPTIMIZATION | CL_TARGET)) ||
           others.count(option.opt_index) ||
           (option.opt_index == OPT_D && strcmp(option.arg, "NDEBUG") == 0);
}

} // namespace

std::string build_options(Mode mode)
{
    std::vector<std::string> words = {std::string("GCC ") + gcc_version.basever};
    std::string text = push_section(ARCTALLY_OPTIONS_SECTION, "MS", "progbits,1", "");

    if (mode != Mode::OPTIMIZED)
        words.emplace_back(mode == Mode::SOURCE ? "mode=source" : "mode=blocks");
    if (in_lto_p)
        words.emplace_back("-flto");
    for (unsigned i = 1; i < save_decoded_options_count; i++)
        if (shapes_code(save_decoded_options[i]))
            words.emplace_back(save_decoded_options[i].orig_option_with_args_text);
    for (const std::string &word : words)
        text += "\t.asciz " + string_literal(word) + "\n";
    return text + "\t.popsection\n";
}
