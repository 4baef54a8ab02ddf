// GCC's headers in the order that they need, and every difference between its releases.
#ifndef ARCTALLY_PLUGIN_GCC_H
#define ARCTALLY_PLUGIN_GCC_H

// GCC's system.h poisons names that the standard headers use, so those come first.
#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

// clang-format off
#include "gcc-plugin.h"
#include "backend.h"
#include "target.h"
#include "rtl.h"
#include "tree.h"
#include "memmodel.h"
#include "tm_p.h"
#include "stringpool.h"
#include "attribs.h"
#include "insn-config.h"
#include "regs.h"
#include "emit-rtl.h"
#include "recog.h"
#include "gimple.h"
#include "gimple-iterator.h"
#include "cgraph.h"
#include "context.h"
#include "except.h"
#include "sreal.h"
#include "diagnostic-core.h"
#include "file-prefix-map.h"
#include "function-abi.h"
#include "output.h"
#include "rtl-iter.h"
#include "varasm.h"
#include "tree-pass.h"
// clang-format on

#include "plugin-version.h"

#if GCCPLUGIN_VERSION_MAJOR < 11
#error "arctally needs GCC 11 or later"
#endif

inline rtx *call_target(rtx_insn *call)
{
    return &XEXP(XEXP(get_call_rtx_from(call), 0), 0);
}

inline void add_toplevel_asm(const std::string &text)
{
    symtab->finalize_toplevel_asm(build_string(static_cast<int>(text.size()) + 1, text.c_str()));
}

#endif
