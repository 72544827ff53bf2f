"""Seeded runs and answers for requests that no rule scripts."""

import re
from functools import cache, lru_cache
from itertools import accumulate
from random import Random
from typing import Any

from mockserver.contract.moments import SECOND
from mockserver.scenario.model import Call, Script, Tokens, Write
from mockserver.scenario.pricing import price
from mockserver.simulation.operators import (
    AUTHOR,
    MAPPING,
    MAPPING_TOOL,
    MODES,
    READ_TOOLS,
    WRITE_TOOLS,
    Operator,
)

_MAPPING_SECONDS = 120
_MEASURES = ("revenue", "gross profit", "operating cash flow", "accounts receivable", "operating expenses")


@lru_cache(maxsize=256)
def made_up_script(key: str, operator: Operator, mode: str) -> Script:
    """A seeded script within the step limit. It has two steps or more, so that a ceiling can cut it short."""
    random = Random(key)
    count = random.randint(2, max(2, MODES[mode].step_limit * 2 // 3))
    seconds = _MAPPING_SECONDS if operator is MAPPING else MODES[mode].typical_seconds
    estimate = MODES[mode].estimate

    def cost() -> tuple[int, Tokens, int]:
        takes = int(seconds * 1000 / (count + 1) * random.uniform(0.75, 1.15)) * 1000
        share = random.uniform(0.6, 1.0) / (count + 1)
        tokens = Tokens(int(estimate.input * share), int(estimate.output * share))
        return takes, tokens, price(tokens)

    def step(index: int) -> Call:
        if operator is MAPPING:
            return Write(*cost(), MAPPING_TOOL, arguments={"from_element_id": f"elem_{random.getrandbits(32):08x}"})
        if operator is AUTHOR and index >= count // 2:
            return Write(*cost(), random.choice(list(WRITE_TOOLS)), arguments={"name": f"Made-up item {index}"})
        return Call(*cost(), random.choice(READ_TOOLS) if index else READ_TOOLS[0])

    steps = tuple(map(step, range(count)))
    return Script(random.randint(100, 400) * SECOND // 1000, steps, Call(*cost()))


@lru_cache(maxsize=256)
def made_up_finding(key: str) -> tuple[str, str, list[dict[str, Any]]]:
    """A sentence, with the query and the rows that it rests on. Only the company's name comes from Faker."""
    random = Random(key)
    measure = random.choice(_MEASURES)
    earlier = random.randrange(200, 9000) * 1000
    later = int(earlier * random.uniform(0.85, 1.3)) // 1000 * 1000
    company = company_name(key)
    sentence = f"At {company}, {measure} went from ${earlier:,} to ${later:,} between the last two quarters."
    rows = [{"period": "previous quarter", "value": earlier}, {"period": "latest quarter", "value": later}]
    return sentence, f"MATCH (f:Fact {{label: '{measure}'}}) RETURN f.period AS period, f.value AS value", rows


def company_name(key: str) -> str:
    """The name that Faker gives for this seed, drawn from its word lists without the cost of its generator."""
    random, (formats, suffixes, surnames, weights) = Random(key), _company_words()
    parts = list(random.choice(formats))
    for index in range(1, len(parts), 2):
        is_surname = parts[index] == "last_name"
        parts[index] = random.choices(surnames, cum_weights=weights)[0] if is_surname else random.choice(suffixes)
    return "".join(parts)


@cache
def _company_words() -> tuple[list[list[str]], list[str], list[str], list[float]]:
    """Formats, as text and field names by turns; suffixes; surnames, and their cumulative weights."""
    from faker.providers.company.en_US import Provider as Companies
    from faker.providers.person.en_US import Provider as People

    surnames = dict(People.last_names)
    formats = [re.split(r"{{(\w+)}}", each) for each in Companies.formats]
    return formats, list(Companies.company_suffixes), list(surnames), list(accumulate(surnames.values()))
