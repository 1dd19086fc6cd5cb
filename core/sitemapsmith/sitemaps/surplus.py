"""To be deleted."""

from sitemapsmith.sitemaps.forms import _surplus_in_entry as surplus_in  # noqa: F401

form_of = id
