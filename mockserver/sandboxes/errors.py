"""A command that the mock can't carry out."""


class ControlError(ValueError):
    """A command that can't be carried out. The message says what to do; `status` is that of the control API's reply."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.message
