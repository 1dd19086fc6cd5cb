"""Turns rows into staged shards: checks them, serialises them and fills the files."""
