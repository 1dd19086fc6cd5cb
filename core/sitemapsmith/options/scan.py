"""The options of `scan`."""

from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import FILES, FOLDER, SWITCH, URL
from sitemapsmith.options.site import SiteSettings


class ScanSettings(SiteSettings):
    """The options of `scan`."""

    base_url = Option(
        URL, "Where the folder is served, unless its canonical links or its sitemap say so.", ""
    )
    source_dir = Option(
        FILES,
        "A folder with the files that the pages were built from, for dates and front matter.",
        (),
        placeholder="FOLDER",
    )
    project = Option(FOLDER, "The folder where the paths in `rules` and in includes start.", ".")
    drop_html = Option(SWITCH, "List about.html as about.", False)

    def check(self) -> None:
        """Without a base URL, the rest is checked once the files have given one."""
        if self.base_url:
            super().check()
