"""Runs a pytest suite inside a test."""

import itertools
import os
import subprocess
import sys

import pytest

PRELUDE = """
import asyncio, json, random, sys, time, unittest
import httpx, pytest

def ask(mock, headers=None, **body):
    url = f"{mock.url}/v1/graphs/{mock.graph_id}/operator?mode=sync"
    headers = mock.headers if headers is None else headers
    return httpx.post(url, json={"message": "Hello", **body}, headers=headers, verify=False)
"""
_NUMBERS = itertools.count()


def nested_runner(tmp_path, monkeypatch, capsys):
    """A fixture. It runs in this process, unless `apart`. Pytester would forget the modules imported late."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    name = f"test_nested_{os.getpid()}_{next(_NUMBERS)}"

    def run(source, *args, ini="", plugins=(), apart=False):
        (tmp_path / "pytest.ini").write_text(f"[pytest]\n{ini}")
        (tmp_path / f"{name}.py").write_text(PRELUDE + source)
        chosen = [f"-p{each}" for each in ("mockserver", "no:cacheprovider", "no:unraisableexception", *plugins)]
        args = ["--strict-markers", "--import-mode=importlib", "--disable-plugin-autoload", *chosen, *args]
        args.append("-Wignore::pytest.PytestAssertRewriteWarning")  # of the plugins that this run has loaded too
        if apart:
            done = subprocess.run([sys.executable, "-Bm", "pytest", *args], capture_output=True, text=True, input="")
            code, out, err = done.returncode, done.stdout, done.stderr
        else:
            with monkeypatch.context() as patch:
                patch.setattr(sys, "dont_write_bytecode", True)
                code, (out, err) = pytest.main(args), capsys.readouterr()
            sys.modules.pop(name, None)
        print(out, err, file=sys.__stdout__)
        return pytest.RunResult(code, out.splitlines(), err.splitlines(), 0)

    return run
