site_name: Sitemapsmith
site_description: Sitemaps with true dates, valid files and safe publishing
site_url: !ENV [DOCS_URL, "http://127.0.0.1:8000/"]

theme:
  name: readthedocs
  highlightjs: false

plugins:
  - search
  - sitemapsmith

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Static sites:
      - mkdocs.md
      - pelican.md
      - other-generators.md
      - dates.md
  - Other sources:
      - write.md
      - input.md
      - sync.md
      - crawl.md
      - refresh.md
      - scale.md
  - After publishing:
      - check.md
      - diff.md
      - notify.md
      - ci.md
  - Reference:
      - commands.md
      - api.md
      - publishing.md
      - performance.md
      - architecture.md
