"""What a web page is: its HTML, its front matter, and whether it belongs in a sitemap."""
