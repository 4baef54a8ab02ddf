"""Real programs under callgrind: each function's count has to equal callgrind's for the same run."""
import collections
import re
import subprocess
import sys

from harness import HERE, PLUGIN, ProgramTest, native_only, needs

sys.path.insert(0, str(HERE.parent / "bench"))
import workloads

LUA_SCRIPT = """
local t = {} for i = 1, 3000 do t[i] = tostring(i * 7919 % 1003) end
table.sort(t, function(a, b) return a > b end)
for i = 1, #t do string.format("%s:%d", t[i], i):upper():gsub("1", "x") end
for i = 1, 200 do pcall(error, {}) end
local co = coroutine.wrap(function() for i = 1, 300 do coroutine.yield(load("return " .. i)()) end end)
for i = 1, 300 do co() end
collectgarbage() print(#table.concat(t), utf8.char(228), math.floor(2.5), os.time() > 0)
"""
PLAIN_START_UP = re.compile(r"_start|_init|_fini|__arctally|__do_global|0x|\(below main\)|frame_dummy|(de)?register_tm_clones")


def callgrind_calls(text, program):
    """Calls to each source function of `program`, with clones folded as docs/design.md says."""
    def source(name):
        return re.sub(r"('\d+)?$", "", name).split(".")[0]

    calls = collections.Counter()
    fields = {}
    for key, _, value in (line.partition("=") for line in text.splitlines()):
        if key != "calls":
            fields[key] = value
            continue
        caller, callee = fields["fn"], fields["cfn"]
        is_step = source(caller) == source(callee) and (".cold" in callee or ".cold" in caller or
                                                        ".part" in callee and ".part" not in caller)
        if fields.pop("cob", fields["ob"]) == str(program) and not is_step:
            calls[source(callee)] += int(value.split()[0])
    return calls


@native_only
@needs("valgrind")
class AgainstCallgrind(ProgramTest):
    def compare(self, program, *arguments, least):
        self.command("valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out", "--compress-strings=no",
                     "--separate-recs=1", "--demangle=no", program, *arguments,
                     env={"ARCTALLY_SIGNAL": "none"})  # callgrind can abort on a signal in a threaded program
        by_symbol = callgrind_calls((self.folder / "callgrind.out").read_text(), program)
        theirs = collections.Counter()
        for name, count in zip(self.command("c++filt", "-i", input="\n".join(by_symbol)).stdout.splitlines(),
                               by_symbol.values()):
            if not PLAIN_START_UP.match(name):
                theirs[name] += count

        ours = collections.Counter()
        for row in self.report().data["functions"]:
            if row["file"] and row["calls"]:
                ours[row["name"]] += row["calls"]
        self.assertGreater(len(ours), least)
        self.assertEqual(dict(ours), dict(theirs))

    def test_lua(self):
        try:
            lua = workloads.lua(self.folder)
        except subprocess.CalledProcessError:
            self.skipTest("Debian's Lua sources could not be fetched")
        self.compare(lua.build(self.folder, [PLUGIN]), self.write("script.lua", LUA_SCRIPT), least=300)

    def test_the_cxx_library(self):
        self.build("standard_library.cc", "-pthread", flags=PLUGIN)
        self.compare(self.folder / "prog", least=60)
