"""Finds the stored articles that have grown too old for a news sitemap."""

from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.writing.news import NewsClock, without_news
from sitemapsmith.writing.stored import from_json, to_json

# No text in the JSON can look like this, since its quotes would be escaped.
_HAS_NEWS = """instr(extensions, '"news": {')"""
_ARTICLES = f"SELECT section, position, extensions FROM urls WHERE {_HAS_NEWS}"


def index_articles(ledger: Ledger) -> None:
    """Spare later runs the reading of every row. A ledger is whole without this index."""
    ledger.db.execute(
        f"CREATE INDEX IF NOT EXISTS articles ON urls (section, position) WHERE {_HAS_NEWS}"
    )


def expire(ledger: Ledger, clock: NewsClock) -> None:
    """Take the news block from each article that is too old, and mark its shard as due."""
    run = ledger.db.execute
    run(f"CREATE TEMP TABLE found AS {_ARTICLES}")  # the rows change while they are read
    for section, position, stored in run("SELECT * FROM found"):
        extensions = from_json(stored)
        if extensions.news and clock.is_stale(extensions.news):
            rest = without_news(extensions)
            run(
                "UPDATE urls SET extensions = ? WHERE section = ? AND position = ?",
                (to_json(rest) if rest else None, section, position),
            )
            ledger.mark_due(section, position)
    run("DROP TABLE found")
