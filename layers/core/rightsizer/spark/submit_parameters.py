"""spark-submit's parameters, edited so that what is not replaced stays byte for byte."""

import re
import shlex
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from rightsizer.errors import BadInput

_FLAGS = {
    "--executor-memory": "spark.executor.memory",
    "--executor-cores": "spark.executor.cores",
    "--num-executors": "spark.executor.instances",
    "--driver-memory": "spark.driver.memory",
    "--driver-cores": "spark.driver.cores",
    "--driver-java-options": "spark.driver.extraJavaOptions",
    "--jars": "spark.jars",
    "--packages": "spark.jars.packages",
    "--files": "spark.files",
    "--archives": "spark.archives",
    "--py-files": "spark.submit.pyFiles",
    "--name": "spark.app.name",
}
_SWITCHES = {"--verbose", "-v", "--supervise", "--load-spark-defaults", "-S", "--silent"}
_QUOTING = re.compile(r"""["'\\]""")
_WORD = re.compile(r"""\s*((?:[^\s"'\\]|\\.|"(?:[^"\\]|\\.)*+"|'[^']*')++)""", re.DOTALL)


class _Option(NamedTuple):
    key: str
    """A Spark property, or the flag itself where none stands for it."""
    value: str
    is_flag: bool
    text: str


def properties_in(parameters: str) -> dict[str, str]:
    """A flag beats --conf in any position, and a later duplicate beats an earlier one."""
    options = sorted(_options(parameters), key=lambda option: option.is_flag)
    return {option.key: option.value for option in options}


def set_properties(parameters: str, properties: Mapping[str, str]) -> str:
    added = "".join(f" --conf {_quoted(f'{key}={value}')}" for key, value in properties.items())
    return (remove_properties(parameters, properties) + added).strip()


def remove_properties(parameters: str, keys: Container[str]) -> str:
    return "".join(option.text for option in _options(parameters) if option.key not in keys)


def _quoted(word: str) -> str:
    """AWS doesn't say how EMR reads quotes, so a user's own `lib/*.jar` or `file#name` goes back without."""
    return word if re.fullmatch(r"[\w@%+=:,./*#-]+", word, re.ASCII) else shlex.quote(word)


def _options(parameters: str) -> Iterator[_Option]:
    words = _words(parameters)
    for word, text in words:
        flag, equals, value = word.partition("=")
        if not flag.startswith("-"):
            raise BadInput(
                "the parameters hold a word that belongs to no option; quote values that have spaces"
            )
        if not equals and flag not in _SWITCHES:
            value, more = next(words, ("", ""))
            if not more:
                raise BadInput(f"{flag} has no value")
            text += more
        if flag in ("--conf", "-c"):
            key, _, value = value.partition("=")
            yield _Option(key, value, False, text)
        else:
            yield _Option(_FLAGS.get(flag, flag), value, True, text)


def _words(parameters: str) -> Iterator[tuple[str, str]]:
    """Each word unquoted, and as typed with the space before it."""
    position, end = 0, len(parameters.rstrip())
    while position < end:
        found = _WORD.match(parameters, position)
        if not found:
            raise BadInput("a quote in the parameters is never closed")
        position = found.end()
        # shlex reads a character at a time, which took a third of planning and recording a run.
        yield "".join(shlex.split(found[1])) if _QUOTING.search(found[1]) else found[1], found[0]
