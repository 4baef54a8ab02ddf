// Checks the hooks against GCC's own liveness: none may leave a live register or live flags
// changed, or write below the stack pointer while the function keeps data there. It reads the
// hooks' assembly, and so shares no assumption with the code that wrote them. It runs if the
// environment has ARCTALLY_VERIFY=1, which reaches every compiler of a build.
#ifndef ARCTALLY_PLUGIN_EMIT_VERIFIER_H
#define ARCTALLY_PLUGIN_EMIT_VERIFIER_H

#include "plugin/gcc.h"

// Notes what is live in the current function. It has to run while GCC still has the flow graph.
opt_pass *make_liveness_pass();

// The hooks are the instructions from this UID on. A fault is a compiler error.
void verify_hooks(int first_added);

// One thing that an instruction of a hook does.
struct Effect {
    enum Kind {
        WRITES,
        COPIES,   // `source` to `reg`
        SWAPS,    // `source` and `reg`
        SAVES,    // `reg` on the stack
        PARKS,    // `reg` in a word that no frame uses
        RESTORES, // what was saved from the same register
        USES_STACK,
        BRANCHES, // to `label`
        STOPS,    // so the next instruction is reached only by a branch
        UNKNOWN,
    } kind;
    unsigned reg = INVALID_REGNUM;
    unsigned source = INVALID_REGNUM;
    std::string label = {};
};

// Each folder under arch/ implements these.
namespace arch
{

// The operands are split at every comma, also within an address.
std::vector<Effect> effects_of(const std::string &mnemonic,
                               const std::vector<std::string> &operands);

// Whether the current function keeps data below the stack pointer.
bool uses_red_zone();

} // namespace arch

#endif
