"""Prints what arctally costs, beside other profilers. docs/performance.md has the method."""
import argparse
import pathlib
import shutil
import statistics

import costs
import debug_data
import large_program
import waking
from chart import bar_chart
from measure import Command, Estimate, in_parallel, print_table, ratio_of, run_pairs, time_ratios
from peers import (ARCS, ARCTALLY, BLOCKS, BUILDS, DORMANT, EXECUTABLE, HEAP, HEAP_PEERS, PEERS, PG, RATE_PEERS, SOURCE, WITHOUT_WORK,
                   WOKEN, Peer, count_instructions)
from workloads import UNTUNED, WORKLOADS

PARTS = ["time", "libraries", "untuned", "instructions", "dormant", "rates", "costs", "library", "heap", "waits", "large", "dwarf"]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.work = options.work.resolve()
        self.rounds = options.rounds
        self.builds = options.build or list(BUILDS)
        self.few_rounds = max(2, self.rounds // 3)
        self.workloads = {}
        for name, make in {**WORKLOADS, **UNTUNED}.items():
            if name in (options.only or [name]):
                (self.work / name).mkdir(parents=True, exist_ok=True)
                self.workloads[name] = make(self.work / name)
        self.main = [name for name in self.workloads if name in WORKLOADS]
        self.programs: dict[tuple[str, str, bool], pathlib.Path] = {}

    def build(self, names: list[str], builds: list[str], as_library: bool = False) -> None:
        def build_one(key: tuple[str, str, bool]) -> None:
            name, build, _ = key
            folder = self.work / name / (build + "-library" * as_library)
            self.programs[key] = self.workloads[name].build(folder, BUILDS[build], as_library)

        in_parallel(build_one, [key for name in reversed(names) for build in dict.fromkeys(builds)
                                if (key := (name, build, as_library)) not in self.programs])

    def words(self, name: str, build: str, as_library: bool = False, is_short: bool = False) -> list:
        workload = self.workloads[name]
        return [self.programs[name, build, as_library], *(is_short and workload.short_arguments or workload.arguments)]

    def measure(self, peer: Peer, names: list[str], as_library: bool = False) -> tuple[list[Estimate], Estimate, int]:
        """Returns each workload's ratio, their geomean, and the most output."""
        if peer.is_slow:
            pairs = in_parallel(lambda name: [(Command(self.words(name, "plain", is_short=True)).run(self.work),
                                               peer.wrap(self.words(name, peer.build, is_short=True)).run(self.work))], names)
        else:
            is_main = peer in (ARCTALLY, EXECUTABLE, BLOCKS, ARCS, DORMANT, WOKEN, HEAP, WITHOUT_WORK)
            rounds = self.rounds if is_main else self.few_rounds
            pairs = [run_pairs(self.work, Command(self.words(name, "plain", as_library)),
                               peer.wrap(self.words(name, peer.build, as_library)), rounds) for name in names]
        ratios = [time_ratios(runs) for runs in pairs]
        return ([ratio_of(column) for column in ratios], ratio_of([statistics.geometric_mean(row) for row in zip(*ratios)]),
                max(other.output_bytes for runs in pairs for _, other in runs))

    def compare(self, title: str, peers: list[Peer], names: list[str], as_library: bool = False) -> dict[Peer, tuple]:
        peers = [peer for peer in peers if peer.build in self.builds]
        self.build(names, ["plain", *(peer.build for peer in peers)], as_library)
        results = {peer: self.measure(peer, names, as_library) for peer in peers}
        print_table(title, [["profiler", *names, "geomean"]] +
                    [[peer.name, *map(format, columns), f"{geomean}"] for peer, (columns, geomean, _) in results.items()])
        return results

    def time(self) -> None:
        for peer in PEERS:
            if not peer.is_installed:
                print(f"skipped: {peer.name} is not installed")
        title = "Run time against the plain build"
        results = self.compare(f"{title}, with 95% confidence intervals", [peer for peer in PEERS if peer.is_installed], self.main)
        print_table("What each gives, and its largest output",
                    [["profiler", "gives", "lacks", "output"]] +
                    [[peer.name, peer.gives, peer.lacks, f"{size / 1e6:,.2f} MB"] for peer, (_, _, size) in results.items()])
        (self.work / "overhead.svg").write_text(bar_chart(
            f"{title}: geomean of {', '.join(self.main)}",
            {"plain": 1.0, **{peer.name: geomean.value for peer, (_, geomean, _) in results.items()}}))

    def libraries(self) -> None:
        self.compare("The same code in a shared library", [ARCTALLY, BLOCKS, ARCS], self.main, as_library=True)

    def untuned(self) -> None:
        if names := [name for name in self.workloads if name in UNTUNED]:
            self.compare("Programs that the hooks were not tuned on", [ARCTALLY, EXECUTABLE, BLOCKS, ARCS, SOURCE, PG], names)
        if "expat" in names:
            self.compare("A library that loops over bytes", [ARCTALLY, BLOCKS, ARCS], ["expat"], as_library=True)

    def instructions(self) -> None:
        self.build(self.main, ["plain", "arctally"])
        counts = in_parallel(lambda words: count_instructions(self.work, words),
                             [self.words(name, build, is_short=True) for name in self.main for build in ("plain", "arctally")])
        ratios = [ours / plain for plain, ours in zip(counts[::2], counts[1::2])]
        sizes = [costs.code_size(self.words(name, "arctally")[0]) / costs.code_size(self.words(name, "plain")[0])
                 for name in self.main]
        print_table("Steady measures against the plain build",
                    [["measure", *self.main, "geomean"]] +
                    [[label, *(f"{value:.3f}" for value in [*values, statistics.geometric_mean(values)])]
                     for label, values in (("instructions run", ratios), ("loaded code size", sizes))])

    def dormant(self) -> None:
        names = [name for name in self.workloads if name in WORKLOADS or name == "muParserX"]
        for title, as_library in ("executables", False), ("libraries", True):
            self.compare(f"Dormant and woken {title}", [DORMANT, WOKEN], names, as_library)
        sizes = {"code": costs.instruction_bytes, "all that is read-only": costs.code_size}
        rows = {label: [size(self.words(name, "dormant")[0]) / size(self.words(name, "plain")[0]) for name in names]
                for label, size in sizes.items()}
        print_table("The loaded size of dormant executables",
                    [["measure", *names, "geomean"]] +
                    [[label, *(f"{value:.3f}" for value in [*values, statistics.geometric_mean(values)])]
                     for label, values in rows.items()])
        print_table("Waking", list(waking.rows(self.work, "SQLite" in names, self.rounds)))

    def rates(self) -> None:
        peers = [peer for peer in RATE_PEERS if peer.is_installed]
        self.compare("Recording at each rate, with the recorder's own time", peers, self.main)
        print_table("The size of a recording, in MB", [["profiler", *self.main]] +
                    [[peer.name, *(f"{peer.wrap(self.words(name, peer.build)).run(self.work).output_bytes / 1e6:.2f}"
                                   for name in self.main)] for peer in peers if "4000" in peer.name])

    def costs(self) -> None:
        rows = [row for cost in (costs.tiny_calls, costs.two_threads, costs.indirect_calls, costs.start_and_exit,
                                 costs.system_calls)
                for row in cost(self.work, self.rounds)]
        for name in (name for name in self.main if name in ("Lua", "tinyxml2")):
            rows += costs.compile_time(self.work, name, self.workloads[name], self.few_rounds)
        if "SQLite" in self.main:
            self.build(["SQLite"], ["plain", "arctally"])
            rows += costs.sqlite_memory(self.work, self.workloads["SQLite"], self.words("SQLite", "plain")[0],
                                        self.words("SQLite", "arctally")[0], self.few_rounds)
        print_table("Other costs", [["measure", "figure"], *map(list, rows)])

    def library(self) -> None:
        names = [name for name in self.workloads if name in WORKLOADS or name == "yaml-cpp"]
        self.build(names, ["plain", "blocks"])
        without, mean_without, _ = self.measure(WITHOUT_WORK, names)
        # Two series against the plain build would differ by more than the figure that is sought.
        ratios = [time_ratios(run_pairs(self.work, WITHOUT_WORK.wrap(words), BLOCKS.wrap(words), self.rounds))
                  for words in (self.words(name, "blocks") for name in names)]
        bases = [*without, mean_without]
        added = [ratio_of(column) for column in [*ratios, [statistics.geometric_mean(row) for row in zip(*ratios)]]]
        print_table("Library work", [
            ["blocks mode", *names, "geomean"], ["without it, against the plain build", *map(format, bases)],
            ["with it, against without", *(f"{ratio:.3f}" for ratio in added)],
            ["points added", *(f"{100 * base.value * (ratio.value - 1):.1f}" for base, ratio in zip(bases, added))]])

    def heap(self) -> None:
        names = [name for name in self.workloads if name in ("tinyxml2", "yaml-cpp", "Lua", "MuJS")]
        self.compare("Counting allocations", [peer for peer in HEAP_PEERS if peer.is_installed], names)
        print_table("The cost of an allocation", [["measure", "figure"], *map(list, costs.allocations(self.work, self.few_rounds))])

    def waits(self) -> None:
        rows = list(costs.waits(self.work, self.rounds))
        for name in (name for name in self.main if name in ("Lua", "SQLite")):
            self.build([name], ["arctally"])
            rows += costs.waits_while_busy(self.work, name, self.words(name, "arctally"), self.rounds)
        print_table("Recording waits", [["measure", "figure"], *map(list, rows)])

    def large(self) -> None:
        print_table("A large program, the fastest of several runs", list(large_program.rows(self.work, self.few_rounds)))

    def dwarf(self) -> None:
        print_table("What record takes after the program has ended",
                    list(debug_data.record_rows(self.work, {name: self.workloads[name] for name in self.main}, self.few_rounds)))
        if shutil.which("perf"):
            print_table("A report with inlined functions", list(debug_data.report_rows(self.work, self.few_rounds)))
        else:
            print("skipped: perf is not installed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=pathlib.Path, required=True, help="a folder for the builds")
    parser.add_argument("--rounds", type=int, default=12, help="pairs for arctally; most of its peers get a third as many")
    parser.add_argument("--only", choices=[*WORKLOADS, *UNTUNED], action="append")
    parser.add_argument("--build", choices=BUILDS, action="append", help="only the profilers that use this build")
    parser.add_argument("--part", choices=PARTS, action="append")
    options = parser.parse_args()

    bench = Bench(options)
    for part in options.part or PARTS:
        if bench.main or part in ("untuned", "costs", "heap", "large"):
            getattr(bench, part)()


if __name__ == "__main__":
    main()
