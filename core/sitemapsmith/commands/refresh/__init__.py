"""`refresh`: keeps the dates of a hand-written sitemap current."""
