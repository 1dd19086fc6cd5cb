"""What a check found: its result, and the file that gets every finding as it is made.

Findings are grouped by code, so that a million repeats take no more room than a few hundred.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from sitemapsmith.commands.check.codes import CODES, Severity
from sitemapsmith.masking import masked
from sitemapsmith.messages import counted, did_you_mean, printable, quoted
from sitemapsmith.options.commands import CheckSettings
from sitemapsmith.protocol import MAX_LOC_LENGTH
from sitemapsmith.storage.side_files import side_file
from sitemapsmith.storage.spreadsheet import csv_lines

MOST_EXAMPLES = 5  # of one code, in the result
MOST_IN_REPORT = 300
UNTRUSTED_SHARE = 0.1  # of the dates, which must prove false to discredit them all

Fault: TypeAlias = tuple[str, str]  # a code and a message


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
        return f"{self.url}: {self.message}"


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
    up in the folder, and `requested` those that were requested from the site. `clean_urls`
    counts the URLs with no finding. A live check tests the dates: `date_verdict` is the outcome in
    words, and `unstable_pages` counts the pages whose content differs on every request.
    """

    passed: bool
    errors: int
    warnings: int
    urls: int
    pages: int
    requested: int
    clean_urls: int
    dates_tested: int
    dates_held: int
    unstable_pages: int
    date_verdict: str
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


@dataclass
class DateTally:
    """What came of the dates of the pages that a live check loaded."""

    dated: int = 0
    tested: int = 0
    held: int = 0
    unstable: int = 0  # pages whose content differs on every request
    recorded: int = 0  # pages that `track` saw for the first time
    are_uniform: bool = False  # whether nearly all of a set's dates are the same day

    def judgement(self) -> tuple[Severity | Literal["good"], str]:
        """How grave the outcome is, and what it is in a few words."""
        if false := self.tested - self.held:
            if false >= UNTRUSTED_SHARE * self.dated:
                return "error", "The dates cannot be trusted"
            return "warning", "Some dates are false"
        if self.are_uniform:
            return "warning", "The dates are doubtful"
        return ("good", "The dates held") if self.tested else ("warning", "The dates are untested")

    def evidence(self) -> str:
        """The numbers behind the judgement, in whole sentences."""
        sentences = [f"{self.tested:,} of {self.dated:,} could be tested, and {self.held:,} held."]
        if not self.dated:
            sentences = ["No page that was loaded has a usable date."]
        elif not self.tested:
            sentences = [f"None of the {self.dated:,} could be tested."]
        if self.are_uniform:
            sentences.append("Nearly all are the same day, as the date of a build would be.")
        if self.unstable:
            pages = counted(self.unstable, "page")
            sentences.append(f"The content of {pages} differs on every request, and is not judged.")
        if self.recorded:
            sentences.append(f"Recorded {counted(self.recorded, 'new page')} for the next check.")
        return " ".join(sentences)


class Row(NamedTuple):
    """A line of the findings file. `url` is None where the fault is a file's or a whole set's."""

    code: str
    severity: str
    url: str | None
    file: str
    line: int
    message: str


class Findings:
    """Counts each code that is not ignored, keeps its first examples, and exports all."""

    def __init__(self, ignore: Collection[str], export: Callable[[Row], object] | None) -> None:
        self.examples: defaultdict[str, list[Example]] = defaultdict(list)
        self.failed_files: set[str] = set()  # those with an error that belongs to no one entry
        self._export = export
        self._counts: Counter[str] = Counter()
        self._faulty = bytearray()  # a bit for each entry, by its number
        self._ignored = set(ignore)
        for code in sorted(self._ignored - CODES.keys()):
            problem = f"{quoted(code)} is not a code{did_you_mean(code, CODES)}"
            raise CheckSettings.ignore.error(problem)

    def add(
        self,
        code: str,
        file: str,
        line: int,
        message: str,
        url: str = "",
        number: int | None = None,
        *,
        count: int = 1,
    ) -> None:
        """Note that a rule is broken, by the entry with this URL and number if there is one."""
        if code in self._ignored:
            return
        self._counts[code] += count
        if number is not None:
            self.mark_faulty(number)
        elif CODES[code].severity == "error":
            self.failed_files.add(file)
        examples = self.examples[code]
        if len(examples) == MOST_IN_REPORT and not self._export:
            return
        file, message, url = (printable(masked(text)) for text in (file, message, url))
        url = url[:MAX_LOC_LENGTH]
        if len(examples) < MOST_IN_REPORT:
            examples.append(Example(file, line, message, url or None))
        if self._export:
            self._export(Row(code, CODES[code].severity, url or None, file, line, message))

    def mark_faulty(self, number: int) -> None:
        """Count the entry with this number among those that have a finding."""
        if number // 8 >= len(self._faulty):
            self._faulty += bytes(number // 8 + 1)
        self._faulty[number // 8] |= 1 << number % 8

    def count_faulty(self, among: Collection[int] = ()) -> int:
        """How many entries have a finding: of all, or of those with these numbers."""
        if not among:
            return int.from_bytes(self._faulty).bit_count()
        marked = (number for number in among if number // 8 < len(self._faulty))
        return sum(self._faulty[number // 8] >> number % 8 & 1 for number in marked)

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
                examples=tuple(examples[:MOST_EXAMPLES]),
            )
            for code, meaning in CODES.items()
            if (examples := self.examples.get(code))
        )


@contextmanager
def exporting(
    path: str | None, inputs: Sequence[str | os.PathLike[str] | None]
) -> Iterator[Callable[[Row], object] | None]:
    """A function that adds a row to the file, if there is one. Ctrl-C keeps what was found."""
    if path is None:
        yield None
        return
    is_csv = path.lower().endswith(".csv")
    start = csv_lines([Row._fields]) if is_csv else b'{"code"'
    interrupt = None
    with side_file(path, "findings", start, others=inputs) as file:
        try:
            if is_csv:
                file.write(start)
                yield lambda row: file.write(csv_lines([row]))
            else:
                yield lambda row: file.write(f"{json.dumps(row._asdict())}\n".encode())
        except KeyboardInterrupt as caught:
            interrupt = caught
    if interrupt:
        raise interrupt


def _counted(*nouns: tuple[str, int]) -> list[str]:
    return [counted(number, noun) for noun, number in nouns if number]
