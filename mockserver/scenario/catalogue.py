"""The scenarios and fixtures that have names."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the two folders inside the package; a checkout has them beside it.
_HOME = _PACKAGE if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent


def named_files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*")) if path.suffix in (".yaml", ".yml")}


@cache
def built_in_fixtures() -> dict[str, Path]:
    return named_files(_HOME / "fixtures")


@cache
def built_in_scenarios() -> dict[str, Path]:
    return named_files(_HOME / "scenarios")


def scenario_names(folder: Path | None = None) -> dict[str, Path]:
    """The built-in scenarios, and those of a folder, which win."""
    return {**built_in_scenarios(), **(named_files(folder) if folder else {})}


def built_ins() -> dict[str, Path]:
    """All that a `use` can name without a path."""
    return {**built_in_scenarios(), **built_in_fixtures()}
