"""The survey: what a client does and shows when nothing goes wrong, in its own world and in a few others."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from mockserver.hunt.facts import Fact, Place, learn_facts
from mockserver.hunt.noise import Noise
from mockserver.hunt.observation import Request
from mockserver.hunt.story import short_label
from mockserver.hunt.trial import Trial


class Survey:
    """All that the judge knows of a client before the first fault."""

    def __init__(self, baselines: Mapping[str, Sequence[Trial]], worlds: Sequence[Trial] = ()) -> None:
        """`baselines` has several plays for each dialect. `worlds` are those of `worlds.for_survey`."""
        self.baselines = baselines
        self.worlds = [trial for trial in worlds if trial.ending.is_success]
        self.noise = Noise([trial.lines for trial in plays] for plays in baselines.values())

    def baseline(self, dialect: str) -> Trial | None:
        return self.baselines[dialect][0] if dialect in self.baselines else None

    @cached_property
    def trials(self) -> list[Trial]:
        return [*(trial for plays in self.baselines.values() for trial in plays), *self.worlds]

    @cached_property
    def facts(self) -> dict[Place, Fact]:
        """What one dialect teaches holds in the other, where the client may have it wrong."""
        facts: dict[Place, Fact] = {}
        for dialect, plays in reversed(list(self.baselines.items())):
            if worlds := [trial for trial in self.worlds if trial.case.dialect == dialect]:
                facts |= {fact.place: fact for fact in learn_facts(plays[0], worlds, self.noise)}
        return facts

    @property
    def followed(self) -> list[str]:
        """What the judge can find in the client's output, in words."""
        topics = {fact.topic for fact in self.facts.values()}
        for trial in (plays[0] for plays in self.baselines.values()):
            tokens = {token for line in trial.lines for token in line.tokens}
            topics |= {"the answers" for run in trial.answers if run.mark in tokens}
            topics |= {"the progress messages" for message in trial.progress if message in trial.text}
            for walk in trial.walks.values():
                topics |= {
                    f"the items of {short_label(walk[0].label)}" for _ in trial.names_in(walk[0].operation) & tokens
                }
        return sorted(topics)

    @cached_property
    def _usual_words(self) -> set[str]:
        return {word for trial in self.trials for word in trial.own_words()}

    def says_more(self, trial: Trial, *passed: Trial, with_log: bool = True) -> bool:
        """Whether a trial has words that the client doesn't use when all goes well, nor in the `passed` trials."""
        new = trial.own_words(with_log).difference(self._usual_words, *map(Trial.own_words, passed))
        return bool(new and new - trial.words_in([list(items.values()) for items in trial.items.values()]))

    def turns_pages(self, page: Request) -> bool:
        """Whether the client is known to ask for a second page of this list."""
        walks = (walk for trial in self.trials for walk in trial.walks.values())
        return any(walk[0].operation == page.operation and len({each.attempt for each in walk}) > 1 for walk in walks)
