"""`sync`: keeps published sitemaps equal to a changing set of rows, through a ledger."""
