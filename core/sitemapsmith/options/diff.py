"""The options of `diff`."""

from dataclasses import replace

from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import FILE, SWITCH, URL
from sitemapsmith.options.web import WebSettings

# In Python, the changes may also go to a function.
_RECEIVER = replace(
    FILE,
    convert=lambda value: value if callable(value) else FILE.convert(value),
    annotation="PathName | Callable[[Change], object]",
)


class DiffSettings(WebSettings):
    """Of `diff`."""

    changes = Option(_RECEIVER, "Write the changes here, and not to stdout.")
    fields = Option(SWITCH, "Give the old and the new value of each field that changed.", False)
    public_url = Option(URL, "Where the files are served, if on another site.")
