// The machine code of the hooks. Each folder under arch/ implements this.
#ifndef ARCTALLY_PLUGIN_ARCH_H
#define ARCTALLY_PLUGIN_ARCH_H

#include "lib/layout/abi.h"
#include "plugin/emit/assembly.h"
#include "plugin/select/select.h"
#include "unit.h"

namespace arch
{

// Why nothing can be instrumented under the current options, or nullptr.
const char *unsupported_options();

// Whether the hooks would break the calling convention of `decl`.
bool has_unusual_convention(tree decl);

// The registers that a direct call's hook and the entry hook may overwrite.
std::vector<unsigned> scratch_registers();

unsigned flags_register();

// Whether `insn` has to stay ahead of anything that we add, as a branch target marker does.
bool is_marker(rtx_insn *insn);
// Whether it is one of those by which a debugger knows the prologue of unoptimized code. If it does
// not find them first, a breakpoint on the function stops before the arguments are stored.
bool begins_known_prologue(rtx_insn *insn);

inline bool must_come_first(rtx_insn *insn)
{
    return is_marker(insn) || begins_known_prologue(insn);
}

// Whether `call` is part of a thread-local access, and no call in the program's terms.
bool is_tls_call(rtx_insn *call);

// GCC also uses call instructions to say which registers another instruction destroys. Around such
// an instruction the scratch registers and the red zone can be in use.
bool emits_call(rtx_insn *call);

inline bool is_real_call(rtx_insn *insn)
{
    return CALL_P(insn) && get_call_rtx_from(insn) && emits_call(insn) && !is_tls_call(insn);
}

inline bool calls_arctally(rtx_insn *call)
{
    tree callee = called_function(call);
    return callee && symbol_of(callee).rfind(ARCTALLY_OWN_PREFIX, 0) == 0;
}

inline bool is_counted_call(rtx_insn *insn)
{
    return is_real_call(insn) && !calls_arctally(insn) && !is_call_left_out(insn);
}

// How many counters the shortest hooks can reach from one base word.
unsigned group_capacity();

// The register in which hooks leave the base word plus the thread's delta, or INVALID_REGNUM. If
// there is one, hooks can reach a group of any size.
unsigned block_register();
bool hook_leaves_block(rtx_insn *call);
// Whether a call that names its callee is never made through a register.
bool calls_are_direct();
// Whether the function is to return with its scratch registers cleared.
bool clears_registers(tree decl);

// Puts the block of `group` in that register. The short form calls a stub, which load_stub defines.
enum class Load { NONE, FAST, SHORT };
std::string load_block(const Counter &group, Load form);
std::string load_stub(const Counter &group);

// Makes thread pointer and counters usable in a function that may run before start-up.
std::string early_hook(const std::string &label);

// `rare` runs for a new thread. It may stand anywhere in the section that no code falls into.
struct EntryHook {
    std::string text, rare;
};

EntryHook entry_hook(const Counter &counter, const std::string &label,
                     bool may_lack_thread_pointer);

// The name of the instruction for a system call, and what tells the runtime of one that follows.
// That keeps every register.
const char *system_call_mnemonic();
std::string system_call_hook();

// What all names of the register for a system call's number have in them.
const char *system_call_number_stem();

struct CallSite {
    rtx_insn *call;
    std::string label; // the site's address, which an indirect hook defines
    Counter counter;
    Load load;
};

// `head` runs first. If there is a detour, which stands out of line, it runs instead of `tail`
// when detour_condition holds.
struct Hook {
    std::string head, tail, detour;
};

std::string direct_hook(const CallSite &site);

struct BlockSite {
    std::string label;
    Counter counter;
    HARD_REG_SET live;
    bool loads; // if the block register is not live, whether it has yet to be loaded
};

// It keeps every live register, and the red zone.
std::string block_hook(const BlockSite &site);
// Roughly its instructions.
int block_hook_price(const HARD_REG_SET &live);
// Whether the point after `insn` lies between an exclusive load and its store.
bool is_exclusive_after(const rtx_insn *insn, bool is_exclusive_before);
// How often the instructions that GCC writes for `insn` run each time, if they are a loop; or 1.
uint64_t rounds_of(const rtx_insn *insn);
// What it usually takes to fall into an aligned label.
unsigned padding_instructions();

// Whether an indirect site has two counters, in which the runtime puts a busy target and the
// hook counts the calls to that.
bool caches_targets();
Hook indirect_hook(const CallSite &site);
rtx detour_condition();

// The register through which `call` has to go for indirect_hook, or INVALID_REGNUM if it leaves
// the hook no room.
unsigned target_register(rtx_insn *call);

// The pattern of `call` without anything that holds only for a target in memory.
rtx register_call_pattern(rtx_insn *call);

// A line of assembly with the instruction that the runtime knows as a pad.
std::string pad();
// A pad at `label` that can be armed: led to the door by a call. One that counts can be too, if the
// second says so.
std::string door_pad(const std::string &label, bool keeps_return_address);
bool can_arm_counting_pads();
// What goes between a pad and its call through a register, so that a stub can replace that call.
std::string lengthening(rtx_insn *call);
// Assembly that is never run, with an ordinary relocation against `label`.
std::string reference_to(const std::string &label);
// A general register's number in instructions.
unsigned encoding_of(unsigned number);
// Whether a scratch register is in use at `call`.
bool needs_scratch(rtx_insn *call);
// Whether the assembler may make this direct call too short to reach a stub.
bool may_be_short(rtx_insn *call);

// Wraps text so that it assembles whichever syntax the compiler writes.
std::string in_native_syntax(const std::string &text);

// The offset from the thread pointer of a word that glibc does not use. It stands in for the
// thread's delta until the runtime attaches.
int zero_word_offset();

// What both slots of a module hold until the runtime attaches.
int64_t first_counter_slot();
int64_t first_table_slot();

// The constructor and the destructor that every module carries once: see bootstrap.cc for the
// labels that they may use.
std::string bootstrap_code();

// The stubs that hooks call, which may name nothing of that code. The first is for entry and early
// hooks. The second has .Larctally_early_arcs to fill.
std::string entry_stubs(bool has_local_delta);
std::string indirect_stub();
std::string system_call_stub();

// __arctally_doze, a dormant module's constructor: it goes on to __arctally_construct only if the
// runtime is there already, or the environment has a value for .Larctally_wake_variable; or else to
// a runtime that getauxval tells of. Until the runtime attaches, __arctally_arrive leads to
// __arctally_nod, which puts the module to sleep.
std::string dormant_code();

// __arctally_door, for the arctally_door at .Larctally_door; and __arctally_retire, a dormant
// module's destructor.
std::string door_code();

// __arctally_moncontrol, which passes its argument to the runtime and then to moncontrol.
std::string moncontrol_code();

} // namespace arch

#endif
