"""Runs the engine on stored observations, or on a client so as to store them."""

import lzma
from pathlib import Path

import msgspec

from mockserver.drivers.command import Command, CommandDriver
from mockserver.drivers.jobs import drive
from mockserver.drivers.leases import Setup
from mockserver.hunt.engine import Engine
from mockserver.hunt.fixed import Replay
from mockserver.hunt.observation import Observation
from mockserver.hunt.search import Search
from mockserver.hunt.settings import Settings
from tests.commands import python
from tests.hunts.clients import PAIRS, SEARCHED

FOLDER = Path(__file__).with_name("observations")
# Two pages and a bit, which keeps the files small.
WORLD = {"graphs": [{"id": "*", "audit": {"generate": 60}}]}
NAMES = ["search", *(f"{name}.{side}" for name in PAIRS for side in ("wrong", "right"))]


def plan_and_source(name):
    pair, _, side = name.partition(".")
    return (Replay([PAIRS[pair].case]), getattr(PAIRS[pair], side)) if side else (Search(), SEARCHED)


def play_live(name):
    """The result, and the observations by their plays' keys."""
    plan, source = plan_and_source(name)
    engine, observations = Engine(plan, Settings()), {}
    take = engine.take
    engine.take = lambda play, seen: take(play, observations.setdefault(play.key, seen))
    pair = PAIRS.get(name.partition(".")[0])
    world = WORLD | ((pair and pair.scenario) or {})
    with CommandDriver(Command(python(source)[1:], timeout=4, results=["*.txt"]), Setup(world)) as driver:
        return drive(engine, driver, 2), observations


def store(name):
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.json.xz").write_bytes(lzma.compress(msgspec.json.encode(play_live(name)[1])))


def load(name):
    return msgspec.json.decode(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()), type=dict[str, Observation])


def play_stored(name, observations=None, *, order=None, seconds_each=0.0, **settings):
    """`order` picks which of the plays that are out ends next."""
    engine, observations = Engine(plan_and_source(name)[0], Settings(**settings)), observations or load(name)
    out, seconds = [], 0.0
    try:
        while not engine.is_over(seconds):
            while (order or not out) and (play := engine.next(seconds)):
                out.append(play)
            play = out.pop(order(len(out)) if order else 0)
            assert play.key in observations, f"No observation is stored for {play}. Run python -m tests.hunts."
            engine.take(play, observations[play.key])
            seconds += seconds_each
        return engine.result()
    finally:
        engine.close()
