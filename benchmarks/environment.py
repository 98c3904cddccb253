"""The peers' packages, kept in the cache, and the import path of a measured process."""

import hashlib
import importlib.metadata
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

from . import inputs
from .jobs import OLD_TOKENIZERS

_HERE = Path(__file__).parent
# One cannot share a folder with tokenizers 1.0; the other is gigabytes that most runs do not need.
_APART = {OLD_TOKENIZERS: "tokenizers==0.23.*", "torch": "torch"}


def _installed(name: str, requirements: str) -> Path:
    def install(folder: Path) -> None:
        print(f"Installing {name}", file=sys.stderr)
        listing = folder.with_name("requirements.txt")
        listing.write_text(requirements)
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-warn-conflicts"]
        subprocess.run([*pip, "--target", str(folder), "-r", str(listing)], check=True)

    key = hashlib.sha256(requirements.encode()).hexdigest()[:8]
    return inputs.cached(f"packages/{name}-{sys.implementation.cache_tag}-{key}", install)


def _folders(library: str) -> list[Path]:
    shared = _installed("peers", (_HERE / "requirements.txt").read_text())
    return [_installed(library, _APART[library]), shared] if library in _APART else [shared]


def link_packages(folder: Path) -> None:
    """Make this Python's pairloom importable from `folder`, without what is installed beside it."""
    for name in ("pairloom", "benchmarks"):
        spec = importlib.util.find_spec(name)
        if spec and spec.origin:
            (folder / name).symlink_to(Path(spec.origin).absolute().parent)


def variables(library: str, links: Path) -> dict[str, str]:
    path = os.pathsep.join(map(str, [links, *_folders(library)]))
    # NumPy's BLAS threads spin after they start; a backtrace would bury an error's last line.
    quiet = {"OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"}
    return {**os.environ, **quiet, "PYTHONPATH": path}


def version(library: str) -> str | None:
    name = {"splintr": "splintr-rs", OLD_TOKENIZERS: "tokenizers"}.get(library, library)
    found = importlib.metadata.distributions(name=name, path=list(map(str, _folders(library))))
    return next((distribution.version for distribution in found), None)
