"""The one way out: records become shards, shards get an index, and the set is published."""
