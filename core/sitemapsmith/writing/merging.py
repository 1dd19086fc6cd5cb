"""How several rows for one URL become one entry."""

from collections.abc import Sequence

from sitemapsmith.cleaning.dates import newest
from sitemapsmith.cleaning.extensions import Drop, refuse
from sitemapsmith.entry import Extensions, Record
from sitemapsmith.errors import EntryError
from sitemapsmith.protocol import MAX_IMAGES


def merged(records: Sequence[Record], drop: Drop = refuse, *, last_wins: bool = False) -> Record:
    """One record with the newest date and all the images, videos and links of a URL's records.

    A record with a news article gives the section. Otherwise the first record wins, or the last.
    Images past the limit are left out, and the error goes to `drop`.
    """
    if records.count(records[0]) == len(records):
        return records[0]
    ranked = records[::-1] if last_wins else records
    loc, _, changefreq, priority, section, _ = ranked[0]
    lastmod = newest(record[1] for record in ranked)
    parts = [record[5] for record in records if record[5]]
    if not parts:
        return loc, lastmod, changefreq, priority, section, None

    images = list(dict.fromkeys(image for part in parts for image in part.images))
    if len(images) > MAX_IMAGES:
        problem = f"its rows have {len(images):,} images; list at most {MAX_IMAGES:,}"
        drop(EntryError("image-count", problem, loc))
    videos = {repr(video): video for part in parts for video in part.videos}
    alternates: dict[str, str] = {}
    for part in parts:
        for code, url in part.alternates.items():
            if last_wins or code not in alternates:
                alternates[code] = url
    news = None
    for record in ranked:
        if record[5] and record[5].news:
            section, news = record[4], record[5].news
            break
    extensions = Extensions(images[:MAX_IMAGES], list(videos.values()), news, alternates)
    return loc, lastmod, changefreq, priority, section, extensions
