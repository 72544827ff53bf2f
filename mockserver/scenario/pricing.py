"""What a model call costs, in hundredths of a credit."""

from decimal import ROUND_HALF_UP, Decimal

from mockserver.scenario.model import Tokens

# Hundredths of a credit for 1,000 tokens.
RATES = Tokens(input=220, output=1100, cache_read=22, cache_write=275)
MINIMUM_CENTICREDITS = 100


def raw_cost(tokens: Tokens) -> int:
    """The cost of some tokens before rounding, in thousandths of a centicredit."""
    return (
        tokens.input * RATES.input
        + tokens.output * RATES.output
        + tokens.cache_read * RATES.cache_read
        + tokens.cache_write * RATES.cache_write
    )


def price(tokens: Tokens) -> int:
    return max(MINIMUM_CENTICREDITS, (raw_cost(tokens) + 500) // 1000)


def tokens_worth(centicredits: int) -> Tokens:
    """Plausible tokens for a cost: about a third of it goes on output."""
    output = centicredits * 1000 // 3 // RATES.output
    return Tokens(input=(centicredits * 1000 - output * RATES.output) // RATES.input, output=output)


def to_centicredits(credits: float, rounding: str = ROUND_HALF_UP) -> int:
    # Through repr, so that 1.005 is the number as written and not the float just below it.
    return int((Decimal(repr(credits)) * 100).to_integral_value(rounding))
