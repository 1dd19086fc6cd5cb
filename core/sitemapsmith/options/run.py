"""The options of `run`."""

from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.kinds import FILE, SWITCH

JOBS_FILE = "sitemapsmith.toml"


class RunSettings(Settings):
    """Of `run`."""

    config = Option(FILE, "The jobs file.", JOBS_FILE)
    keep_going = Option(SWITCH, "Run the remaining jobs after one has failed.", False)
    dry_run = Option(SWITCH, "Report what would be published, and change and send nothing.", False)
    force = Option(SWITCH, "Publish even what would lose URLs, in every job of this run.", False)
