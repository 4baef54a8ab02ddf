"""Large numbers of calls, arcs, threads, processes and kills."""
import fcntl
import os
import random
import signal
import struct
import time

from harness import ProgramTest, native_only
from test_processes import calls_of_work

PROFILE = {"ARCTALLY_DIR": "arctally.data"}


@native_only
class Scale(ProgramTest):
    def profile_size(self):
        return sum(path.stat().st_size for path in (self.folder / "arctally.data").iterdir())

    def test_a_billion_calls_in_64_threads(self):
        self.build("threads.c", "-pthread")
        self.run_program("sixty_four_at_once", 10**9 // 128)
        self.assert_counts(self.report(), calls_of_work(10**9 // 2))

    def test_a_million_indirect_arcs(self):
        numbers = range(1000)
        self.write("dense.c", "\n".join([
            *(f"int callee{i}(int x) {{ return x + 1; }}" for i in numbers),
            "int (*callees[])(int) = {" + ", ".join(f"callee{i}" for i in numbers) + "};",
            *(f"int caller{i}(int x) {{ for (int i = 0; i < 1000; i++) x = callees[i](x); return x; }}" for i in numbers),
            "int (*callers[])(int) = {" + ", ".join(f"caller{i}" for i in numbers) + "};",
            "int main(void) { int n = 0; for (int i = 0; i < 3000; i++) n = callers[i % 1000](n); return n != 3000000; }"]))
        self.build("dense.c", "-O0")
        self.run_program()
        counts = [count for (caller, callee), count in self.report().arcs.items() if callee.startswith("callee") and count]
        self.assertEqual((len(counts), set(counts)), (10**6, {3}))

    def test_a_hundred_thousand_short_threads(self):
        self.build("threads.c", "-pthread")
        early_kilobytes, final_kilobytes, timers = map(int, self.run_program("one_after_another", 100000).stdout.split())
        self.assert_counts(self.report(), calls_of_work(100000))
        self.assertLess(self.profile_size(), 20e6)
        self.assertLess(final_kilobytes - early_kilobytes, 2048)
        self.assertLess(timers, 100)

    def test_ten_thousand_forks(self):
        self.build("processes.c", "-pthread")
        self.run_program("many_forks", 10000)
        self.assert_counts(self.report(), calls_of_work(10000))
        self.assertLess(self.profile_size(), 20e6)

    def test_ten_thousand_short_programs(self):
        self.build("processes.c", "-pthread")
        self.run_program("spawn", 10000, env=PROFILE)
        self.assert_counts(self.report(), calls_of_work(100 * 10000 + 1))
        self.assertLess(self.profile_size(), 20e6)

    def test_a_thousand_kills(self):
        """Ten runs share each profile, so that kills also fall in the middle of folding."""
        self.build("killed.c", "-pthread")
        moments = random.Random(3)
        begun = 0
        for kill in range(1000):
            profile = f"profile{kill // 10}"
            if kill % 10 == 0:
                (self.folder / "ledger").write_bytes(bytes(16))
            child = self.start("./prog", "ledger", env={"ARCTALLY_DIR": profile})
            while kill % 10 == 0 and (self.folder / "ledger").read_bytes() == bytes(16):
                time.sleep(0.001)
            time.sleep(moments.uniform(0, 0.004 if kill % 2 else 0.03))
            os.killpg(child.pid, signal.SIGKILL)
            child.communicate()  # returns once the last of its children has closed the pipes
            # A dying process can close them before it lets go of its arena, and until then it counts as running.
            for arena in (self.folder / profile).glob("*.arena"):
                with arena.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH)

            begun, acknowledged = struct.unpack("<qq", (self.folder / "ledger").read_bytes())
            report = self.report("-i", profile, cut_short=True)
            indirect = sum(count for (caller, callee), count in report.arcs.counted().items() if caller == "request")
            self.assert_between(report.calls.get("request", 0), acknowledged, begun)
            self.assert_between(indirect, acknowledged, begun)
        self.assertGreater(begun, 0)
