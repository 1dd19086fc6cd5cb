"""The limits and names that the sitemap protocol and its extensions fix."""

import re

# https://www.sitemaps.org/protocol.html. The first two hold for an index as well.
MAX_URLS = 50_000
MAX_BYTES = 52_428_800
MAX_LOC_LENGTH = 2_047
MIN_LOC_LENGTH = 12  # from the protocol's schema
CHANGEFREQS = ("always", "hourly", "daily", "weekly", "monthly", "yearly", "never")

MAX_ENTRY_BYTES = 8 * 2**20  # our own limit, for reading and writing alike
# The comment by which our index marks one of the `extra_sitemaps`, which another program writes.
EXTRA_MARK = "extra"

EARLIEST_DATE = "1970-01-01T00:00:01"  # Google takes no earlier lastmod

# Google Search Central's pages on image, video and news sitemaps.
MAX_IMAGES = 1_000
MAX_NEWS = 1_000
MAX_VIDEO_TITLE = 100  # from the video schema
MAX_VIDEO_DESCRIPTION = 2_048
MAX_VIDEO_DURATION = 28_800
MAX_VIDEO_RATING = 5
MAX_VIDEO_TAGS = 32
MAX_VIDEO_UPLOADER = 255
VIDEO_PLATFORMS = ("web", "mobile", "tv")

ROBOTS_SITEMAP_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*sitemap\s*:\s*([^\s#]+)", re.IGNORECASE)

SITEMAP_NS = "http://www.sitemaps.org/schemas/sitemap/0.9"
IMAGE_NS = "http://www.google.com/schemas/sitemap-image/1.1"
VIDEO_NS = "http://www.google.com/schemas/sitemap-video/1.1"
NEWS_NS = "http://www.google.com/schemas/sitemap-news/0.9"
XHTML_NS = "http://www.w3.org/1999/xhtml"
ATOM_NAMESPACES = ("http://www.w3.org/2005/Atom", "http://purl.org/atom/ns#")  # 1.0 and 0.3

# The schemas, by local name: each element's children in their order, and its attributes.
CHILDREN = {
    "url": ("loc", "lastmod", "changefreq", "priority"),
    "sitemap": ("loc", "lastmod"),
    "image": ("loc",),
    "video": (
        *("thumbnail_loc", "title", "description", "content_loc", "player_loc", "duration"),
        *("expiration_date", "rating", "view_count", "publication_date", "tag", "family_friendly"),
        *("restriction", "requires_subscription", "uploader", "platform", "live"),
    ),
    "news": ("publication", "publication_date", "title"),
    "publication": ("name", "language"),
}
REPEATABLE = ("tag",)
ATTRIBUTES = {
    "link": ("rel", "hreflang", "href"),
    "restriction": ("relationship",),
    "platform": ("relationship",),
    "uploader": ("info",),
}
# Children and attributes that the schemas allow and Google no longer reads.
RETIRED = {
    "image": ("caption", "geo_location", "title", "license"),
    "video": ("category", "gallery_loc", "price", "tvshow", "content_segment_loc", "id"),
    "player_loc": ("allow_embed", "autoplay"),
    "news": ("access", "genres", "keywords", "stock_tickers"),
}
