"""The commit that this copy of the package comes from. `setup.py` runs this file by itself."""

import subprocess
from pathlib import Path

STAMP = "COMMIT"  # the file in which a build notes it


def commit(package: Path = Path(__file__).parents[1]) -> str | None:
    """Ends in "-dirty" if tracked files differ from it. None if the source is not from git."""
    if (package / STAMP).is_file():
        return (package / STAMP).read_text().strip() or None
    # Not any folder above: an environment often lies inside some other project's checkout.
    if not (package.parent / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        found = subprocess.run(command, cwd=package, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return found.stdout.strip()
