"""A small blog. Build it by running `pelican` in this folder."""

SITENAME = "Allotment Notes"
SITEURL = "https://blog.example.com"
AUTHOR = "The gardener"
PATH = "content"
TIMEZONE = "Europe/Dublin"
DEFAULT_PAGINATION = 2

# The plugin needs no setting. This one leaves out the author pages, which repeat the index.
SITEMAP = {"exclude": ["^author"]}
