"""The state behind one sandbox's emulated API."""

import threading
from collections import Counter

from mockserver.api.clock_driver import ClockDriver
from mockserver.api.stubs import StubTable
from mockserver.faults.table import FaultTable
from mockserver.scenario.model import Scenario
from mockserver.simulation.rate_limits import RateLimiter
from mockserver.simulation.simulation import Simulation


class Service:
    """A simulation, with what only HTTP adds to it: stubs, faults, rate limits and open streams."""

    def __init__(self, scenario: Scenario, lenient: bool, lock: "threading.RLock") -> None:
        self.simulation = Simulation(scenario)
        self.faults = FaultTable(scenario.faults, scenario.seed)
        self.simulation.start_timeline(self.faults.remove)
        self.stubs = StubTable(scenario.stubs)
        self.clock_driver = ClockDriver(self.simulation.clock, lock)
        self.lenient = lenient
        self.limiter = RateLimiter(self.simulation.clock)
        self.open_streams: Counter[str] = Counter()  # by user

    def adopt(self, scenario: Scenario) -> None:
        """Go on with a reloaded scenario."""
        self.simulation.adopt(scenario)
        self.stubs = StubTable(scenario.stubs)
        self.faults.load(scenario.faults, scenario.seed)
        self.simulation.start_timeline(self.faults.remove)
        self.clock_driver.nudge()

    def catch_up(self) -> None:
        """Bring the clock up to date. Call it before anything reads or changes the simulation."""
        self.simulation.clock.catch_up()
        self.clock_driver.nudge()
