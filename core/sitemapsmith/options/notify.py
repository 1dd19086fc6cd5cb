"""The options of `notify`."""

import re

from sitemapsmith.errors import as_config_error
from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import FILE, FOLDER, SWITCH, TEXT, URL
from sitemapsmith.options.web import RetrySettings

ENDPOINT = "https://api.indexnow.org/indexnow"


class NotifySettings(RetrySettings):
    """Of `notify`."""

    key = Option(
        TEXT,
        "The site's IndexNow key.",
        placeholder="KEY",
        variable="SITEMAPSMITH_KEY",
        secret=True,
    )
    key_location = Option(URL, "Where the key file is served, if not at /KEY.txt.")
    write_key = Option(FOLDER, "Put the key file here. If no key is given, make one up.")
    endpoint = Option(URL, "The engine to tell.", ENDPOINT)
    unsent = Option(FILE, "Save the changes that were not accepted.")
    dry_run = Option(SWITCH, "Report what would be sent, and send nothing.", False)

    def check(self) -> None:
        """Check the key and the addresses."""
        from sitemapsmith.cleaning.urls import normalise

        super().check()
        if self.key is not None:
            self.key = self.key.strip()
            if not re.fullmatch(r"[A-Za-z0-9-]{8,128}", self.key):
                raise NotifySettings.key.error("must be 8 to 128 letters, digits and dashes")
        elif self.write_key is None:
            raise NotifySettings.key.error("is required; make one with `write_key`")
        if self.key_location is not None and not self.key_location.startswith("/"):
            with as_config_error("`key_location`"):
                self.key_location = normalise(self.key_location)
        with as_config_error("`endpoint`"):
            self.endpoint = normalise(self.endpoint)
