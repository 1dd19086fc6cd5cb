"""When what a page shows last changed."""
