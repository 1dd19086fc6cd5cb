"""Where files are kept: folders and buckets, their locks, and files that are replaced whole."""
