"""Numbers and users' text, as messages and reports show them."""


def counted(number: int, noun: str) -> str:
    """A number with its noun: "1 URL", "2,000 URLs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def file_size(size: int) -> str:
    """A number of bytes: "0.5 kB", "1.8 MB"."""
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def printable(text: str) -> str:
    """Text that can neither steer a terminal nor break a report."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
