<?xml version="1.0" encoding="UTF-8"?>
<!-- Kept by hand. `flask sitemap` publishes it, and changes only the dates of the last two. -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url>
    <loc>https://forum.example/</loc>
    <lastmod>2026-01-15</lastmod>
  </url>
  <url>
    <loc>https://forum.example/posts</loc>
    <lastmod>2026-01-15</lastmod>
  </url>
  <url>
    <loc>https://forum.example/search</loc>
    <lastmod>2026-01-15</lastmod>
  </url>
</urlset>
