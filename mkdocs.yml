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
  - Start: index.md
  - Guides:
      - Built sites:
          - mkdocs.md
          - sphinx.md
          - pelican.md
          - other-generators.md
          - dates.md
          - ci.md
      - URLs from data:
          - write.md
          - input.md
          - databases.md
          - sync.md
          - django.md
          - scale.md
      - Other sites:
          - crawl.md
          - refresh.md
      - Production:
          - run.md
          - publishing.md
          - buckets.md
          - notify.md
      - Audits:
          - check.md
          - read.md
          - diff.md
  - Reference:
      - commands.md
      - options.md
      - api.md
      - check-codes.md
      - crawl-reference.md
      - performance.md
      - architecture.md
