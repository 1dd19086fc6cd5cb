"""What fsspec leaves to each kind of storage: checksums, headers, ACLs and conditional writes."""
