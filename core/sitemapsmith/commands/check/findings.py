"""What a check found, grouped by code so that a million repeats take no more room than five."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from sitemapsmith.commands.check.codes import CODES, Severity
from sitemapsmith.commands.check.export import Row
from sitemapsmith.messages import counted, did_you_mean, printable, quoted
from sitemapsmith.options.check import CheckSettings
from sitemapsmith.protocol import MAX_LOC_LENGTH

MOST_EXAMPLES = 5


@dataclass(frozen=True, slots=True)
class Example:
    """One place where a rule is broken. `url` is the entry's, unless the fault is a file's."""

    file: str
    line: int
    message: str
    url: str | None = None

    @property
    def text(self) -> str:
        """The message with the URL, which is all that finds an entry in a file of one line."""
        if self.url is None or f'"{self.url}"' in self.message:
            return self.message
        return f"{self.url}: " + self.message


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A rule that is broken `count` times. `file` and `line` are those of the first example."""

    code: str
    severity: Severity
    title: str
    fix: str
    count: int
    file: str
    line: int
    examples: tuple[Example, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckedFile:
    """One file that was read. An index counts shards as its `urls`.

    `size` is uncompressed. `lastmod` is the newest date in the file, and `index_lastmod` is what
    its index says.
    """

    name: str
    kind: Literal["sitemap", "index"]
    urls: int
    size: int
    lastmod: str | None
    index_lastmod: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckResult:
    """The verdict, and the findings with errors first.

    `errors` and `warnings` count every repeat. `pages` counts the listed pages that were looked
    up in the folder, and `requested` those that were requested from the site.
    """

    passed: bool
    errors: int
    warnings: int
    urls: int
    pages: int
    requested: int
    findings: tuple[Finding, ...]
    files: tuple[CheckedFile, ...]

    @property
    def verdict(self) -> str:
        """In words: "Failed with 2 errors and 1 warning"."""
        faults = _counted(("error", self.errors), ("warning", self.warnings))
        outcome = "Passed" if self.passed else "Failed"
        return f"{outcome} with {' and '.join(faults)}" if faults else outcome

    @property
    def extent(self) -> str:
        """How much was checked, in words: "3 files, 1,200 URLs"."""
        parts = _counted(
            ("file", len(self.files)),
            ("URL", self.urls),
            ("built page", self.pages),
            ("live page", self.requested),
        )
        return ", ".join(parts) or "no file"


class Findings:
    """Counts each code that is not ignored, keeps its first examples, and exports all."""

    def __init__(self, ignore: Collection[str], export: Callable[[Row], object] | None) -> None:
        self._export = export
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[Example]] = {}
        self._ignored = set(ignore)
        for code in sorted(self._ignored - CODES.keys()):
            problem = f"{quoted(code)} is not a code{did_you_mean(code, CODES)}"
            raise CheckSettings.ignore.error(problem)

    def add(
        self, code: str, file: str, line: int, message: str, url: str = "", *, count: int = 1
    ) -> None:
        """Note that a rule is broken, by the entry with this URL if there is one."""
        if code in self._ignored:
            return
        self._counts[code] += count
        examples = self._examples.setdefault(code, [])
        if len(examples) == MOST_EXAMPLES and not self._export:
            return
        file, message, url = map(printable, (file, message, url[:MAX_LOC_LENGTH]))
        if len(examples) < MOST_EXAMPLES:
            examples.append(Example(file, line, message, url or None))
        if self._export:
            self._export(Row(code, CODES[code].severity, url or None, file, line, message))

    def total(self, severity: Severity) -> int:
        """How many times rules of one severity were broken."""
        return sum(n for code, n in self._counts.items() if CODES[code].severity == severity)

    def grouped(self) -> tuple[Finding, ...]:
        """A finding for each code, in the order of `CODES`."""
        return tuple(
            Finding(
                code=code,
                **meaning._asdict(),
                count=self._counts[code],
                file=examples[0].file,
                line=examples[0].line,
                examples=tuple(examples),
            )
            for code, meaning in CODES.items()
            if (examples := self._examples.get(code))
        )


def _counted(*nouns: tuple[str, int]) -> list[str]:
    return [counted(number, noun) for noun, number in nouns if number]
