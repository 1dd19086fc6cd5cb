"""The options of `refresh`."""

from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import SWITCH, TEXT, ZONE
from sitemapsmith.options.site import HistorySettings


class RefreshSettings(HistorySettings):
    """Of `refresh`."""

    pattern = Option(TEXT, "The file names to look for in a folder.", "*.html", placeholder="GLOB")
    timestamps = Option(SWITCH, "Write times as well as days.", False)
    timezone = Option(ZONE, "The zone to write dates in, if not the local one.")
    git = Option(SWITCH, "Date committed files by their last commit.", True, negatable=True)
    encoding = Option(TEXT, "The encoding of the INI file.", "utf-8", placeholder="NAME")
    dry_run = Option(SWITCH, "Report what would happen, and change nothing.", False)
