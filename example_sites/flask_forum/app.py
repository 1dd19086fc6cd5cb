"""A small forum that shows both ways to give a database's pages a sitemap.

`flask run` serves /sitemap.xml straight from the database, which suits up to 50,000 URLs.
`flask sitemap`, run by cron, keeps files for any number, served from /sitemap_index.xml.

FLASK_DATABASE names another database than the SQLite file in instance/.
"""

from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import click
from flask import Flask, Response, abort, redirect, render_template, request, send_from_directory
from sqlalchemy import String, Text, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from sitemapsmith import SitemapError, read_database, stream_sitemap, sync_sitemaps

BASE_URL = "https://forum.example/"


class Base(DeclarativeBase):
    pass


class Post(Base):
    __tablename__ = "posts"

    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str] = mapped_column(String(200))
    body: Mapped[str] = mapped_column(Text)
    updated_at: Mapped[datetime] = mapped_column(  # in UTC, as Sitemapsmith assumes
        default=lambda: datetime.now(UTC).replace(tzinfo=None)
    )


def create_app(instance_path: str | None = None) -> Flask:
    app = Flask(__name__, instance_path=instance_path)
    app.config.from_prefixed_env()
    instance = Path(app.instance_path)
    instance.mkdir(exist_ok=True)
    engine = create_engine(app.config.get("DATABASE", f"sqlite:///{instance / 'forum.db'}"))
    Base.metadata.create_all(engine)

    def listing(title, query):
        with Session(engine) as session:
            posts = session.scalars(query.order_by(Post.id.desc()).limit(100)).all()
        return render_template("page.html", title=title, posts=posts)

    @app.get("/")
    def home():
        return render_template("page.html", title="The forum")

    @app.get("/posts")
    def posts():
        return listing("Posts", select(Post))

    @app.get("/search")
    def search():
        words = request.args.get("q", "")
        return listing("Search", select(Post).where(Post.title.icontains(words, autoescape=True)))

    @app.get("/posts/<int:number>")
    def show_post(number):
        with Session(engine) as session:
            post = session.get(Post, number) or abort(404)
        return render_template("page.html", title=post.title, post=post)

    @app.post("/posts")
    def add_post():
        with Session(engine) as session:
            post = Post(title=request.form["title"], body=request.form["body"])
            session.add(post)
            session.commit()
            return redirect(f"/posts/{post.id}")

    post_urls = select(("/posts/" + Post.id.cast(String)).label("loc"), Post.updated_at).order_by(
        Post.id
    )

    # The first way: answer from the database.
    @app.get("/sitemap.xml")
    def live_sitemap():
        with engine.connect() as connection:
            rows = connection.execute(post_urls).mappings()
            xml = stream_sitemap(chain(["/", "/posts", "/search"], rows), base_url=BASE_URL)
        return Response(xml, mimetype="application/xml")

    # The second way: keep files current, and serve those.
    @app.cli.command()
    def sitemap():
        """Bring the sitemap files up to date with the posts."""
        try:
            result = sync_sitemaps(
                read_database(engine, post_urls),
                instance / "public",
                ledger=instance / "sitemap-ledger.db",
                base_url=BASE_URL,
                index_name="sitemap_index.xml",
                section="posts",
                extra_sitemaps=[Path(app.root_path, "sitemap-base.xml")],
                follow={"posts": ["/posts", "/search"]},
            )
        except SitemapError as error:
            raise click.ClickException(str(error)) from error
        click.echo(f"{result.added} added, {result.changed} changed, {result.removed} removed.")

    @app.get("/sitemap<rest>.xml")
    def sitemap_file(rest):
        return send_from_directory(instance / "public", f"sitemap{rest}.xml")

    return app
