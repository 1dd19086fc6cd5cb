site_name: Tide Tables
site_url: https://docs.example.com/

theme:
  name: mkdocs
  highlightjs: false

plugins:
  # `- sitemapsmith` alone is enough. These rules give each folder its own shard.
  - sitemapsmith:
      rules:
        guides/: { section: guides }
        reference/: { section: reference, changefreq: yearly }
