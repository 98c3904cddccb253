"""The command line: choose cells, measure them, report."""

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path

import benchmarks

from . import chart, environment, inputs, race, report, texts
from .job import Job
from .race import Cell, Entry
from .suites import JOBS, SUITES


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=benchmarks.__doc__,
        epilog="jobs:\n" + "\n".join(f"  {name:24}{job.title}" for name, job in JOBS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    peers = {peer for job in JOBS.values() for peer in job.peers + job.slow_peers}
    known = {
        "suites": list(SUITES),
        "jobs": list(JOBS),
        "libraries": sorted({Entry(peer).library for peer in peers}),
        "vocabularies": list(inputs.VOCABULARIES),
        "corpora": list(inputs.SOURCES),
    }
    own = {"vocabularies": "a vocabulary file or model folder", "corpora": "a UTF-8 text file"}
    add = parser.add_argument
    for option, names in known.items():
        choices = ", ".join(names) + (f", or {own[option]}" if option in own else "")
        add(f"--{option}", type=lambda value: value.split(","), metavar="A,B", help=choices)
    add("--runs", type=int, default=3, help="default: 3")
    add("--size", type=float, default=20, help="MB for job flat; others scale with it; default: 20")
    add("--half", choices=["first", "second"], default="second", help="of each corpus")
    add("--threads", type=int, help="cores for each process; default: all")
    add("--large", action="store_true", help="add the jobs of 200 MB and more")
    add("--timeout", type=float, default=120, help="seconds for one step; default: 120")
    add("--json", type=Path, default=inputs.CACHE / "results.json", help="default: %(default)s")
    add("--chart", type=Path, help="draw the chart to this .svg or .png")
    add("--from-json", action="store_true", help="report the saved results, measuring nothing")
    options = parser.parse_args()
    for option, names in known.items():
        for name in getattr(options, option) or ():
            found = Path(name).is_file() if option == "corpora" else Path(name).exists()
            if name not in names and not (option in own and found):
                parser.error(f"--{option}: {name!r} is not {own.get(option, 'known')}; see --help")
    for option in ("runs", "size", "threads", "timeout"):
        if getattr(options, option) is not None and getattr(options, option) <= 0:
            parser.error(f"--{option} must be above 0")
    return options


def _plan(options: argparse.Namespace) -> Iterator[Cell]:
    suites = [SUITES[suite] for suite in options.suites or SUITES]
    usual = [name for jobs in suites for name in jobs if options.large or not JOBS[name].large]
    for name in options.jobs or usual:
        job = JOBS[name]
        vocabularies = _chosen(job, job.vocabularies, options.vocabularies)
        corpora = _chosen(job, job.corpora, options.corpora)
        for index, (vocabulary, corpus) in enumerate(product(vocabularies, corpora)):
            slow_peers = job.slow_peers if index == 0 or options.libraries else ()
            entries = [Entry(entrant) for entrant in ("pairloom", *job.peers, *slow_peers)]
            entries = [
                e for e in entries if not options.libraries or e.library in options.libraries
            ]
            if entries:
                yield Cell(name, vocabulary, corpus, 0, entries)


def _chosen(job: Job, defaults: tuple[str, ...], asked: list[str] | None) -> list[str]:
    return (asked if asked and defaults and not job.own_inputs else list(defaults)) or [""]


def _tokenizer_json(vocabulary: str, scratch: Path) -> Path:
    if vocabulary in inputs.VOCABULARIES:
        return inputs.tokenizer_json(vocabulary)
    path = Path(vocabulary).absolute()
    if path.is_file() and path.suffix.lower() == ".json":
        return path
    import pairloom

    pairloom.load(path).save(scratch / "tokenizer.json")
    return scratch / "tokenizer.json"


def _measure(cell: Cell, options: argparse.Namespace, scratch: Path) -> None:
    job, text = JOBS[cell.job], scratch / "text.txt"
    if cell.corpus:
        size = round(1e6 * (job.megabytes or options.size * job.share))
        texts.write_slice(cell.corpus, size, options.half, job.megabytes is None, text)
        cell.size = text.stat().st_size
    vocabulary = str(_tokenizer_json(cell.vocabulary, scratch)) if cell.vocabulary else ""
    threads = str(job.threads or options.threads or "")
    race.measure(cell, [vocabulary, str(text), threads], scratch, options.runs, options.timeout)


def _machine(threads: int | None) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = min(len(os.sched_getaffinity(0)), threads or sys.maxsize)
    processor = model[1] if model else platform.machine()
    return f"{processor}, {cores} core{'s' * (cores > 1)}, Python {platform.python_version()}"


def _run(options: argparse.Namespace) -> None:
    cells = list(_plan(options))
    jobs = {entry.library: JOBS[cell.job] for cell in cells[::-1] for entry in cell.entries}
    found = {library: environment.version(jobs[library], library) for library in sorted(jobs)}
    versions = {library: version for library, version in found.items() if version}
    results = {"command": sys.argv[1:], "machine": _machine(options.threads), "versions": versions}
    if not cells:
        raise SystemExit("None of those libraries takes part in those jobs")
    for parent in (options.json.parent, inputs.CACHE):
        parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as folder:
        environment.link_packages(Path(folder))
        for done, cell in enumerate(cells, 1):
            _measure(cell, options, Path(folder))
            print(f"{done}/{len(cells)} {report.row(cell)}", file=sys.stderr)
            so_far = {**results, "cells": list(map(asdict, cells[:done]))}
            options.json.write_text(json.dumps(so_far, indent=1))


def main() -> int:
    options = _options()
    if not options.from_json:
        _run(options)
    results = json.loads(options.json.read_text())
    cells = [
        Cell(**{**cell, "entries": [Entry(**entry) for entry in cell["entries"]]})
        for cell in results["cells"]
    ]
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    print(f"{report.table(cells)}\n\n{results['machine']}. {versions}")
    if options.chart:
        options.chart.parent.mkdir(parents=True, exist_ok=True)
        chart.draw(cells, results["machine"], options.chart)
    return any(cell.ours and cell.ours.problem for cell in cells)


if __name__ == "__main__":
    sys.exit(main())
