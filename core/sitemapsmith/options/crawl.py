"""The options of `crawl`."""

from dataclasses import replace

from sitemapsmith.errors import ConfigError
from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import FILE, SWITCH, URL, WORDS, checked_later, whole_number
from sitemapsmith.options.site import PageSettings
from sitemapsmith.options.web import WebSettings


class CrawlSettings(PageSettings, WebSettings):
    """The settings of `crawl`."""

    not_offered = ("base_url", "expire_news", "progress")

    date_sources = Option(
        WORDS, "Where dates come from, in order; mtime is Last-Modified.", ("meta", "date", "mtime")
    )
    max_pages = Option(whole_number(1), "List the first N URLs, by link depth and then by URL.")
    max_depth = Option(whole_number(0), "Go at most N links from the start.")
    trap_limit = Option(
        whole_number(100),
        "How many look-alike URLs to follow before treating them as endless.",
        1_000,
    )
    ignore_robots = Option(SWITCH, "Disregard robots.txt, on a site of your own.", False)
    documents = Option(SWITCH, "List PDFs and office files too.", False)
    no_priority = Option(SWITCH, "Do not give pages a priority by the depth of their path.", False)
    rewrite_to = Option(URL, "List the pages under this address, as for a staging site.")
    inventory = Option(FILE, "Save every URL found as CSV, with why it is listed or left out.")
    compare = Option(
        replace(FILE, placeholder="SITEMAP"),
        "Report the URLs of this sitemap that nothing links to, and the pages that it lacks. "
        "It is a file, a folder or a URL.",
    )
    cache = Option(FILE, "Keep the site's answers here, so that the next crawl gets only changes.")
    resume = Option(SWITCH, "Go on with the cache's last crawl, if that did not finish.", False)
    render = Option(
        SWITCH, "Run each page's JavaScript in Chromium. Needs the render extra.", False
    )
    browser = Option(FILE, "The Chromium or Chrome to render with, if it is not on the PATH.")
    force = Option(
        SWITCH, "Publish even if pages failed, or much of the published set would be lost.", False
    )
    progress = Option(
        checked_later("Callable[[int, int], object]", {}, ""),
        "Called with the URLs requested and those waiting.",
    )

    def check(self) -> None:
        """Check the addresses, and the options that need another."""
        from sitemapsmith.cleaning.urls import folder_url

        super().check()
        if self.base_url:
            problem = "a crawl's base URL is its start URL's folder; pass `rewrite_to` instead"
            raise ConfigError(problem, code="option-invalid")
        if self.resume and not self.cache:
            raise CrawlSettings.resume.error("needs the earlier crawl's `cache`")
        if self.browser and not self.render:
            raise CrawlSettings.browser.error("has no use without `render`")
        if self.rewrite_to is not None:
            self.rewrite_to = folder_url(self.rewrite_to, "rewrite_to")
