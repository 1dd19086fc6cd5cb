"""The options of `check`."""

from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import FILE, PERCENT, SWITCH, URL, WORDS, whole_number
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
    findings = Option(FILE, "Write every finding, with its URL, to this .csv or .jsonl file.")
    report = Option(FILE, "Write an HTML report.")

    def check(self) -> None:
        """Refuse a sample of nothing, and a file of findings whose name shows no format."""
        super().check()
        if self.sample and not self.live:
            raise CheckSettings.sample.error("needs `live`")
        if self.findings is not None and not self.findings.lower().endswith((".csv", ".jsonl")):
            raise CheckSettings.findings.error("must end in .csv or .jsonl")
