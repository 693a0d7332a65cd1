"""Builds, processes, simulated files and the peers' environment."""

import csv
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "bench/peers"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "nextwhen/bench")
# Peers are quickest on one thread, and with a malloc that keeps the memory of their tensors.
PEER_TUNING = {f"{library}_THREADS": "1" for library in ("OMP_NUM", "MKL_NUM", "OPENBLAS_NUM", "POLARS_MAX")} | {
    f"MALLOC_{step}_THRESHOLD_": str(2**30) for step in ("MMAP", "TRIM")
}
# What holds nextwhen, PyTorch and its libraries to an instruction set. They differ only on x86-64.
VECTORS = {
    "AVX-512": {"GODEBUG": ""},
    "AVX2": {
        "GODEBUG": "cpu.avx512f=off",
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
    },
    "plain Go": {"GODEBUG": "cpu.avx512f=off,cpu.avx2=off"},
}
ATTRIBUTES = "price,items,channel,country"

Word = str | int | float | Path
Variables = Mapping[str, str]


class BenchError(Exception):
    """A measurement could not be made."""


def say(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def start(command: tuple[Word, ...], env: Variables | None, output: int, errors: int) -> subprocess.Popen[bytes]:
    """Start a process that is deaf to the caller's own settings for nextwhen."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NEXTWHEN_")}
    words = list(map(str, command))
    if not shutil.which(words[0]):
        raise BenchError(f"{words[0]} is not installed")
    return subprocess.Popen(words, env={**inherited, **(env or {})}, stdout=output, stderr=errors)


@dataclass
class Done:
    """What a command printed, and what it took."""

    output: str
    seconds: float
    cpu: float
    megabytes: float

    def figures(self) -> dict[str, float]:
        return dict(json.loads(self.output))


def run(*command: Word, env: Variables | None = None, keep: bool = True) -> Done:
    """Run a command that must succeed. Unless `keep`, its output is thrown away."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = start(command, env, output.fileno() if keep else subprocess.DEVNULL, errors.fileno())
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if status:
            raise BenchError(f"{' '.join(map(str, command))} failed:\n{(output.read() + errors.read())[-2000:]}")
        return Done(output.read(), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


@dataclass
class Running:
    """A process in the background."""

    process: subprocess.Popen[bytes]
    log: Path

    def cpu(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        """Return the peak of its resident memory."""
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + 600
        while text not in (log := self.log.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{self.process.args!r} never said {text!r}:\n{log[-2000:]}")
            time.sleep(0.01)


@contextmanager
def background(*command: Word, env: Variables | None = None) -> Iterator[Running]:
    with tempfile.NamedTemporaryFile() as log:
        process = start(command, env, log.fileno(), log.fileno())
        try:
            yield Running(process, Path(log.name))
        except BenchError:
            last_lines = Path(log.name).read_text().splitlines(keepends=True)[-3:]
            say(f"the log of {command[0]} ends:\n{''.join(last_lines)}")
            raise
        finally:
            process.kill()
            process.wait()


@dataclass
class Rig:
    """What a run was asked for. It builds and simulates each thing once, when first needed."""

    scratch: Path
    rounds: int
    data: Path | None
    peers: bool

    def build(self, name: str, *arguments: Word) -> Path:
        binary = self.scratch / name
        if not binary.exists():
            run("go", "-C", ROOT, arguments[0], "-o", binary, *arguments[1:])
        return binary

    @cached_property
    def nextwhen(self) -> Path:
        """Return the binary, built as a release is."""
        run(ROOT / "scripts/build", binary := self.scratch / "nextwhen")
        return binary

    def go_benchmark(self, package: str, pattern: str, *flags: str, env: Variables | None = None) -> dict[str, float]:
        """Return each figure of some Go benchmarks on one core, under its benchmark's name and its unit."""
        binary = self.build(package.replace("/", "-") + ".test", "test", "-c", f"./{package}")
        done = run(binary, "-test.run=^$", f"-test.bench={pattern}", "-test.cpu=1", *flags, env=env)
        figures: dict[str, float] = {}
        for line in done.output.splitlines():
            if line.startswith("Benchmark"):
                name, _, *rest = line.removeprefix("Benchmark").split()
                figures |= {f"{name} {unit}": float(value) for value, unit in zip(rest[::2], rest[1::2], strict=True)}
        if not figures:
            raise BenchError(f"no benchmark of {package} matches {pattern}")
        return figures

    def events(self, users: int, each: int = 100, types: int = 22) -> Path:
        """Return a CSV file of dated events, from a planted graph that no default was tuned on."""
        file = self.scratch / f"{users}-{each}-{types}.csv"
        if not file.exists():
            size = "--users", users, "--events", each, "--types", types
            dates = "--start", "2020-01-06", "--arrivals", "30d"
            run(self.nextwhen, "simulate", "planted", "--graph-seed", 77, "--seed", users, *size, *dates, "-o", file)
        return file

    def events_with_attributes(self, users: int) -> Path:
        """Return the same with the attributes that bench/load sends."""
        file, draw = self.scratch / f"{users}-attributes.csv", random.Random(1).randrange
        if not file.exists():
            with self.events(users).open() as plain, file.open("w") as full:
                rows, writer = csv.reader(plain), csv.writer(full)
                writer.writerow([*next(rows), *ATTRIBUTES.split(",")])
                writer.writerows([*row, draw(10_000) / 100, 1 + draw(9), f"c{draw(4)}", f"k{draw(20)}"] for row in rows)
        return file

    @property
    def last_model(self) -> Path:
        return self.scratch / "last.model"

    def train(self, *arguments: Word) -> Done:
        return run(self.nextwhen, "train", *arguments, "--observed-until", "none", "--json", "-o", self.last_model)

    def model(self, family: str, types: int = 22, *, attributes: bool = False) -> Path:
        file = self.scratch / f"{family}-{types}-{attributes}.model"
        if not file.exists() and attributes:
            self.train(self.events_with_attributes(100), "--family", family, "--attribute", ATTRIBUTES)
            self.last_model.rename(file)
        elif not file.exists():
            # What a prediction costs at other sizes does not depend on a long fit.
            brief = [] if types == 22 else ["--rank=8" if family == "lowrank" else "--passes=2"]
            self.train(self.events(max(100, types // 10), types=types), "--family", family, *brief)
            self.last_model.rename(file)
        return file

    @cached_property
    def python(self) -> Path:
        """Return the peers' interpreter, after installing their environment if its pins have changed."""
        conda, pip = PEERS / "environment.yml", PEERS / "requirements.txt"
        prefix, pins = CACHE / "peers", hashlib.sha256(conda.read_bytes() + pip.read_bytes()).hexdigest()
        python, installed = prefix / "bin/python", prefix / f"pins-{pins}"
        if not installed.exists():
            say(f"installing the peers in {prefix}")
            shutil.rmtree(prefix, ignore_errors=True)
            run("micromamba", "create", "--yes", "--prefix", prefix, "--file", conda)
            run(python, "-m", "pip", "install", "--no-deps", "--requirement", pip)
            installed.touch()
        return python

    def peer(self, script: str, *arguments: Word) -> Done:
        return run(self.python, PEERS / script, *arguments, env=PEER_TUNING)
