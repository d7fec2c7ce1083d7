"""Mutate the judges. Fails if a mutant survives that is not listed as harmless in judges.toml,
or if one that is listed is killed or no longer exists."""

import argparse
import os
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from tests.mutation.mutants import mutants_of
from tests.mutation.trials import Trials

PYTEST_OPTIONS = ["-qq", "--tb=native", "--assert=plain", "-p", "no:cacheprovider"]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.mutation", description=__doc__)
    parser.add_argument("judge", nargs="?", help="a name in the table (default: each in turn)")
    parser.add_argument(
        "-k",
        dest="patterns",
        action="append",
        metavar="TEXT",
        help="only mutants with this in their name, such as gram.py or ::conclude (repeatable)",
    )
    parser.add_argument("-v", dest="verbose", action="store_true", help="show what kills each")
    parser.add_argument("--table", type=Path, default=Path(__file__).with_name("judges.toml"))
    options = parser.parse_args()
    table = tomllib.loads(options.table.read_text("utf-8"))
    if options.judge not in (None, *table):
        parser.error(f"the judges are {', '.join(table)}")
    # A fork has none of its parent's threads.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    names = [options.judge] if options.judge else table
    clean = [run(name, table[name], options.patterns or [""], options.verbose) for name in names]
    return 0 if all(clean) else 1


def run(name, judge, patterns, verbose):
    """Try one judge's mutants, and say whether the survivors are just those listed."""

    def is_chosen(mutant_name):
        skipped = any(text in mutant_name for text in judge.get("skip", []))
        return not skipped and any(text in mutant_name for text in patterns)

    paths = [Path(source).resolve() for source in judge["sources"]]
    mutants = [m for path in paths for m in mutants_of(path) if is_chosen(m.name)]
    if not mutants:
        print(f"{name}: no mutant matches")
        return False
    listed = {m for group in judge.get("harmless", []) for m in group["mutants"] if is_chosen(m)}
    survivors, counts = set(), Counter()

    def report(mutant, outcome):
        if outcome.killer is None:
            survivors.add(mutant.name)
            if mutant.name not in listed:
                print(f"SURVIVED line {mutant.lines.start}: {mutant.name}", flush=True)
            return
        fate = "timed out" if outcome.timed_out else "killed"
        counts[fate] += 1
        if verbose or outcome.timed_out:
            print(f"{fate} in {outcome.killer.item.name}: {mutant.name}", flush=True)

    if pytest.main([*PYTEST_OPTIONS, *judge["tests"]], plugins=[Trials(mutants, report)]):
        return False
    for stale in sorted(listed - survivors):
        print(f"STALE: {stale}")
    print(
        f"{name}: {len(mutants)} mutants, {counts['killed']} killed, "
        f"{counts['timed out']} timed out, {len(survivors & listed)} listed as harmless, "
        f"{len(survivors - listed)} other survivors, {len(listed - survivors)} stale entries"
    )
    return survivors == listed


if __name__ == "__main__":
    sys.exit(main())
