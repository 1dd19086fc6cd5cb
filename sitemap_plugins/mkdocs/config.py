"""The plugin's options in mkdocs.yml. Their defaults and the checks of values are the core's."""

from mkdocs.config import Config
from mkdocs.config.config_options import Optional, Type


class SitemapConfig(Config):
    """docs/mkdocs.schema.json describes these for editors."""

    enabled = Type(bool, default=True)

    exclude = Optional(Type((list, str)))
    include = Optional(Type((list, str)))
    rules = Optional(Type(dict))
    images = Optional(Type(bool))
    changefreq = Optional(Type(str))
    priority = Optional(Type((float, int)))

    date_sources = Optional(Type((list, str)))
    date_only = Optional(Type(bool))
    date_format = Optional(Type(str))
    timezone = Optional(Type(str))
    track = Optional(Type(str))
    selector = Optional(Type(str))

    flat = Optional(Type(str))
    robots = Optional(Type(bool))
    public_url = Optional(Type(str))
    gzip = Optional(Type(bool))
    max_urls = Optional(Type(int))
    max_bytes = Optional(Type(int))
    max_shards = Optional(Type(int))
    index_name = Optional(Type(str))
    shard_name = Optional(Type(str))
    stylesheet = Optional(Type(str))
