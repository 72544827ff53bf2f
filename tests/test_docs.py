"""The examples and tables in the README and docs/ hold."""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import yaml
from msgspec.structs import fields

import mockserver
from mockserver import MockServer
from mockserver.cli import main
from mockserver.faults.fault import OUTCOME_TITLES, Fault, Group
from mockserver.faults.kinds import KINDS
from mockserver.hunt.checks import OUTCOME_RULES
from mockserver.scenario.loader import Loader
from mockserver.traffic.formats import describe
from tests.support import LEDGER, ROOT, code_blocks, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, code in enumerate(code_blocks(page, language))
    ]


def run_example(command, code, folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    env = environment(no_proxy="*")
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    with MockServer() as mock:
        (folder / "test_example.py").write_text(code.replace("http://localhost:8000", mock.url))
        done = subprocess.run([*command, "test_example.py"], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("code", blocks("console"))
def test_commands(code, tmp_path, need_program):
    need_program("curl")
    run_example(["bash", "-e"], code.replace("curl ", "curl --fail-with-body "), tmp_path)


@pytest.mark.parametrize("code", blocks("python"))
def test_python(code, tmp_path):
    run_example([sys.executable, *(["-m", "pytest"] if "def test_" in code else [])], code, tmp_path)


@pytest.mark.parametrize("code", blocks("yaml"))
def test_scenarios(code, tmp_path):
    (tmp_path / "example.yaml").write_text(code)
    assert Loader().load(tmp_path / "example.yaml").name == "example"


def test_the_commands_that_run_for_long_at_least_parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [line for block in blocks("sh") for line in block.values[0].splitlines()]
    jobs = [job for block in blocks("yml") for job in yaml.safe_load(block.values[0]).get("jobs", {}).values()]
    lines += [re.sub(r"\$\{\{.*?\}\}", "1", step.get("run", "")) for job in jobs for step in job["steps"]]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("mockserver ")]
    assert len(commands) > 5
    for name, *arguments in commands:
        main.commands[name].make_context(name, arguments)


def test_the_readmes_report_is_the_real_one(api):
    with pytest.raises(Exception, match="422"):
        api.sdk.operator.query(LEDGER, "Hello")
    report = next(block.values[0] for block in blocks("text") if block.values[0].startswith("error request-schema"))
    assert report.strip() in describe(api.mock.findings())


def first_block(page, language):
    return code_blocks(page, language)[0]


def test_the_first_check_of_a_client_fails_as_shown(tmp_path, need_program):
    need_program("curl")
    command, report = (first_block("docs/contract-testing.md", language) for language in ("shell", "text"))
    assert run_example(["bash"], f"! {command}", tmp_path).stderr.count(report) == 1


def test_the_plugin_works_with_the_other_plugins_off(tmp_path):
    page = "docs/contract-testing.md"
    (tmp_path / "pytest.ini").write_text(f"[pytest]\n{first_block(page, 'ini')}")
    alone = """
def test_alone(pytestconfig):
    loaded = {package.project_name for _, package in pytestconfig.pluginmanager.list_plugin_distinfo()}
    assert not {"schemathesis", "hypothesis", "faker"} & set(map(str.lower, loaded))
"""
    run_example([sys.executable, "-m", "pytest"], first_block(page, "python") + alone, tmp_path)


def test_the_table_of_failures_is_the_catalogue():
    rows = re.findall(
        r"^\| `(.*)` \| (.*) \| (.)(.*) \| (recovers|gives up) \|$",
        (ROOT / "docs/failures.md").read_text(),
        re.MULTILINE,
    )
    documented = [
        {
            "name": name,
            "description": f"{happens} A good client {first.lower()}{rest}",
            "drill": ending.replace(" ", "-"),
        }
        for name, happens, first, rest, ending in rows
    ]
    assert documented == [each for each in Loader().catalogue() if each["drill"]]


def test_the_tables_of_faults_are_the_declarations():
    page = (ROOT / "docs/failures.md").read_text()
    first_cells = {
        heading: set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE))
        for heading, table in re.findall(r"^\| `(do|outcome)` \|[^\n]*\n\|-(.*?)\n\n", page, re.DOTALL | re.MULTILINE)
    }
    assert first_cells == {"do": set(KINDS), "outcome": set(OUTCOME_TITLES)}
    assert all(f"| `{outcome}` | {title} |" in page for outcome, title in OUTCOME_TITLES.items())
    keys = {"nth", "for_good", *(key.name for key in fields(Fault))} - {"counts_all"}
    assert all(f"| `{key}` |" in page for key in keys)
    assert f"| `route` | {', '.join(f'`{group}`' for group in Group)}, or" in page


def test_the_table_of_outcome_rules_is_the_judges():
    rules = (ROOT / "docs/hunt.md").read_text().partition("## The rules")[2]
    assert dict(re.findall(r"^\| `(.*?)` \| (.*?) \|", rules, re.MULTILINE)) == {
        name: rule.meaning for name, rule in OUTCOME_RULES.items()
    }


@pytest.mark.parametrize("code", blocks("py"))
def test_excerpts_are_in_the_source(code):
    files = [*(ROOT / "examples").rglob("*.py"), *Path(mockserver.__file__).parent.rglob("*.py")]
    assert any(textwrap.dedent(code) in file.read_text() or code in file.read_text() for file in files)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
