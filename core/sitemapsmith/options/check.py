"""The options of `check`."""

from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import FILE, PERCENT, SWITCH, TEXT, URL, WORDS, whole_number
from sitemapsmith.options.web import WebSettings


class CheckSettings(WebSettings):
    """Of `check`."""

    base_url = Option(URL, "The folder that all URLs must lie under, if not the URLs' origin.")
    public_url = Option(URL, "Where the files are served, if not at the base URL.")
    strict = Option(SWITCH, "Fail on warnings too.", False)
    ignore = Option(WORDS, "Drop the findings with these codes.", (), placeholder="CODES")
    min_dated = Option(PERCENT, "Fail if a smaller share of the URLs has a usable lastmod.")
    live = Option(SWITCH, "Request the listed pages from the site.", False)
    sample = Option(whole_number(1), "In a live check, request only this many pages.")
    track = Option(FILE, "Record the live pages in this file, and test dates against the last run.")
    selector = Option(TEXT, "The CSS selector of the main content, for `track`.", placeholder="CSS")
    findings = Option(FILE, "Write every finding, with its URL, to this .csv or .jsonl file.")
    report = Option(FILE, "Write a report for people to this HTML file.")

    def check(self) -> None:
        """Refuse an option that needs another, and a findings file whose name shows no format."""
        super().check()
        for name, needed in (("sample", "live"), ("track", "live"), ("selector", "track")):
            if getattr(self, name) and not getattr(self, needed):
                raise CheckSettings.options[name].error(f"needs `{needed}`")
        if self.findings is not None and not self.findings.lower().endswith((".csv", ".jsonl")):
            raise CheckSettings.findings.error("must end in .csv or .jsonl")
