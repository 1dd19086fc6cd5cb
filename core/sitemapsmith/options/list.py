"""The options of `read_sitemap` and `list`."""

from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import SWITCH, URL, checked_later, one_of
from sitemapsmith.options.web import WebSettings


class ReadSettings(WebSettings):
    """Of `read_sitemap`."""

    since = Option(
        checked_later("When", {"type": "string"}, "DATE"),
        "Skip the shards that their index dates before this day or time.",
    )
    keep_going = Option(SWITCH, "Warn of a missing or broken shard, and read the others.", False)
    public_url = Option(URL, "Where the files are served, if on another site.")


class ListSettings(ReadSettings):
    """Of `list`."""

    format = Option(
        one_of("txt", "csv", "jsonl"),
        "txt has only the URLs. csv and jsonl have every value, and the file that it came from. "
        "The default is txt, unless the output's name ends in .csv or .jsonl.",
        placeholder="txt|csv|jsonl",
    )
