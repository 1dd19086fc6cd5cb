site_name: Sitemapsmith
site_description: Sitemaps with true dates, valid files and safe publishing
site_url: !ENV [DOCS_URL, "http://127.0.0.1:8000/"]

theme:
  name: material
  font: false
  features: [navigation.sections]

plugins:
  - search
  - sitemapsmith:
      show_dates: true

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Built sites:
      - built-sites/mkdocs.md
      - built-sites/sphinx.md
      - built-sites/pelican.md
      - built-sites/other-generators.md
      - built-sites/dates.md
      - built-sites/ci.md
      - built-sites/crawl.md
      - built-sites/refresh.md
  - Large sites from data:
      - large-sites/write.md
      - large-sites/input.md
      - large-sites/databases.md
      - large-sites/django.md
      - large-sites/sync.md
      - large-sites/scale.md
      - large-sites/publishing.md
      - large-sites/buckets.md
      - large-sites/run.md
      - large-sites/notify.md
  - Audits:
      - audits/check.md
      - audits/read.md
      - audits/diff.md
  - Reference:
      - reference/commands.md
      - reference/options.md
      - reference/api.md
      - reference/check-codes.md
      - reference/mkdocs-reference.md
      - reference/scan-reference.md
      - reference/dates-reference.md
      - reference/crawl-reference.md
      - reference/write-reference.md
      - reference/input-reference.md
      - reference/django-reference.md
      - reference/sync-reference.md
      - reference/publishing-reference.md
      - reference/check-reference.md
      - reference/read-reference.md
  - The project:
      - performance.md
      - architecture.md
