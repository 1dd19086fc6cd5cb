"""A sitemap for a built site, from the folder that any generator wrote."""
