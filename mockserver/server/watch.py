"""Reloads the scenarios when one of their files changes."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path

from watchfiles import awatch

from mockserver.sandboxes.registry import Sandboxes

_QUIET_MILLISECONDS = 500


async def follow_files(sandboxes: Sandboxes, tell: Callable[[str], None]) -> None:
    """Folders are watched, not files, as editors replace a file to save it. The loader knows which files count."""
    await asyncio.to_thread(sandboxes.pin_files)
    while True:
        folders = _folders(sandboxes)
        # The timeout also covers a save made before the watch began, and a folder that comes later.
        changes = awatch(
            *folders, watch_filter=None, recursive=False, rust_timeout=_QUIET_MILLISECONDS, yield_on_timeout=True
        )
        async with aclosing(changes):
            async for _ in changes:
                if sandboxes.latest_loader.is_stale():
                    await asyncio.to_thread(sandboxes.reload)
                    error = sandboxes.reload_error
                    tell(f"Not reloaded; the last good scenario goes on.\n{error}" if error else "Reloaded.")
                if _folders(sandboxes) != folders:
                    break


def _folders(sandboxes: Sandboxes) -> set[Path]:
    loader = sandboxes.latest_loader
    folders = {path.parent for path in list(loader.files_tried)} | ({loader.folder} if loader.folder else set())
    return {folder for folder in folders if folder.is_dir()} or {Path(__file__).parent}
