"""Options that also read a variable, which may have been pasted, saved with CRLF or set by another tool."""

import os
import re
from typing import Any

import click
from click.core import ParameterSource

from mockserver.text import trimmed

# Kubernetes and Docker set MOCKSERVER_PORT=tcp://10.0.0.1:8000 in the containers beside a service named "mockserver".
_SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://\S+:\d+")


class _ReadsVariable(click.Parameter):
    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        is_from_variable = _is_from_variable(ctx, self)
        # A file's name may end in a space, and on the command line it is taken as given.
        if is_from_variable or not isinstance(self.type, click.Path):
            value = _trimmed(value)
        if is_from_variable and (value == "" or (self.name == "port" and _SERVICE_LINK.fullmatch(value))):
            value = self.to_info_dict()["default"]
        return super().type_cast_value(ctx, value)

    def get_error_hint(self, ctx: click.Context | None) -> str:
        if ctx and _is_from_variable(ctx, self):
            return f"the variable {self.envvar}"
        return super().get_error_hint(ctx)


class Option(_ReadsVariable, click.Option):
    """An option that ignores invisible characters round its value, and whose errors name the variable that set it."""


class Argument(_ReadsVariable, click.Argument):
    """An argument that reads its variable as an Option does."""


def with_origins(message: str) -> str:
    """An error message, and a line for each variable that gave the running command a value which the message quotes."""
    context = click.get_current_context(silent=True)
    names = [str(each.envvar) for each in context.command.params if _is_from_variable(context, each)] if context else []
    values = {name: trimmed(os.environ[name]) for name in names}
    quoted = [
        name for name, value in values.items() if value and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", message)
    ]
    return "\n".join([message, *(f"That value came from the variable {name}." for name in quoted)])


def _trimmed(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_trimmed(each) for each in value]
    return trimmed(value) if isinstance(value, str) else value


def _is_from_variable(context: click.Context, parameter: click.Parameter) -> bool:
    return context.get_parameter_source(parameter.name or "") is ParameterSource.ENVIRONMENT
