"""The one HTTP client, and robots.txt. The `web` extra is needed only once a request is made."""
