"""What a check found, as its caller gets it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from sitemapsmith.commands.check.codes import Severity
from sitemapsmith.messages import counted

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


def _counted(*nouns: tuple[str, int]) -> list[str]:
    return [counted(number, noun) for noun, number in nouns if number]
