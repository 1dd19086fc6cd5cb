"""Makes staged shards the live set, under an index, without ever breaking it."""
