"""One test that does nothing, for what pytest and the installed plugins cost by themselves."""


def test_nothing() -> None:
    pass
