// The machine code of the hooks. Each folder under arch/ implements this.
#ifndef ARCTALLY_PLUGIN_ARCH_H
#define ARCTALLY_PLUGIN_ARCH_H

#include "assembly.h"
#include "unit.h"

namespace arch
{

// Why nothing can be instrumented under the current options, or nullptr.
const char *unsupported_options();

// Whether the hooks would break the calling convention of `decl`.
bool has_unusual_convention(tree decl);

// The registers that a direct call's hook and the entry hook may overwrite.
std::vector<unsigned> scratch_registers();

// Whether `insn` has to stay ahead of the entry hook, as a branch target marker does.
bool must_come_first(rtx_insn *insn);

// Whether `call` is part of a thread-local access, and no call in the program's terms.
bool is_tls_call(rtx_insn *call);

// Makes thread pointer and counters usable in a function that may run before start-up.
std::string early_hook(const std::string &label);

std::string entry_hook(const Counter &counter, const std::string &label);

// Each ends at `label`, which is the site's address.
std::string direct_hook(rtx_insn *call, const Counter &counter, const std::string &label);
std::string indirect_hook(rtx_insn *call, uint32_t salt, const std::string &label);

// The register in which indirect_hook expects the target, or INVALID_REGNUM if `call` leaves it
// no room.
unsigned target_register(rtx_insn *call);

// The pattern of `call` without anything that holds only for a target in memory.
rtx register_call_pattern(rtx_insn *call);

// Wraps text so that it assembles whichever syntax the compiler writes.
std::string in_native_syntax(const std::string &text);

// Offsets from the thread pointer of words that glibc leaves zero. They stand in for the thread's
// delta and its table until the runtime attaches.
int zero_word_offset();
int null_table_offset();

// The code that every module carries once: see bootstrap.cc for the labels it may use.
std::string bootstrap_code();

} // namespace arch

#endif
